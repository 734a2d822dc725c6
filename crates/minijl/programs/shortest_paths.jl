struct Edge
    to::Int
    cost::Float64
end

struct Heap{T}
    items::Vector{T}
    Heap{T}() where T = new{T}(T[])
end
function Base.push!(heap::Heap, item)
    v = push!(heap.items, item)
    i = length(v)
    while i > 1 && v[i] < v[i÷2]
        v[i], v[i÷2] = v[i÷2], v[i]
        i ÷= 2
    end
end
function Base.pop!(heap::Heap)
    v, i = heap.items, 1
    v[1], v[end] = v[end], v[1]
    smallest = pop!(v)
    while (child = 2i) <= length(v)
        child < length(v) && v[child+1] < v[child] && (child += 1)
        v[child] < v[i] || break
        v[i], v[child], i = v[child], v[i], child
    end
    smallest
end

function dijkstra(graph, source)
    distances, previous = fill(Inf, length(graph)), Vector{Union{Nothing,Int}}(nothing, length(graph))
    heap = Heap{Tuple{Float64,Int}}()
    distances[source] = 0
    push!(heap, (0, source))
    while !isempty(heap.items)
        distance, node = pop!(heap)
        distance > distances[node] && continue
        for edge in graph[node]
            if distance + edge.cost < distances[edge.to]
                distances[edge.to], previous[edge.to] = distance + edge.cost, node
                push!(heap, (distances[edge.to], edge.to))
            end
        end
    end
    distances, previous
end

graph = [[Edge(mod1(i * k + 1, 200), (i + k) % 9 + 0.5) for k in (2, 3, 7)] for i in 1:200]
distances, previous = dijkstra(graph, 1)
route = [argmax(distances)]
while previous[route[1]] !== nothing
    pushfirst!(route, previous[route[1]])
end
println(join(route, " -> "), " costs ", maximum(distances), "; ", previous[1:3])
