function edit_distance(a, b)
    table = zeros(Int, length(a) + 1, length(b) + 1)
    table[:, 1] = 0:length(a)
    table[1, :] = 0:length(b)
    for (i, x) in enumerate(a), (j, y) in enumerate(b)
        table[i+1, j+1] = min(table[i, j+1] + 1, table[i+1, j] + 1, table[i, j] + (x != y))
    end
    table[end, end]
end

function knapsack(items, capacity)
    best = zeros(Int, capacity + 1)
    for (weight, value) in items, room in capacity:-1:weight
        best[room+1] = max(best[room+1], best[room-weight+1] + value)
    end
    best[end]
end

function pascal(rows)
    triangle = [[1]]
    for _ in 2:rows
        push!(triangle, [0; triangle[end]] + [triangle[end]; 0])
    end
    triangle
end

function big_factorial(n)
    places = [1]
    for factor in 2:n
        carry = 0
        for i in eachindex(places)
            carry, places[i] = divrem(places[i] * factor + carry, 10)
        end
        carry > 0 && append!(places, digits(carry))
    end
    join(reverse(places))
end

println(edit_distance("intention", "execution"), " ", knapsack([(12, 4), (2, 2), (1, 1), (4, 10), (1, 2)], 15))
println(pascal(5), " ", big_factorial(40))
