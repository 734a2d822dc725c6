# Small whole numbers, so that the order of the sums does not show.
function multiply(a::Vector{Float64}, b::Vector{Float64}, n::Int)
    c = zeros(n * n)
    for j in 0:n-1, k in 1:n
        factor = b[k+j*n]
        @inbounds @simd for i in 1:n
            c[i+j*n] += a[i+(k-1)*n] * factor
        end
    end
    c
end

function multiply(a::Vector{Vector{T}}, b::Vector{Vector{T}}) where T
    [[sum(row[k] * b[k][j] for k in eachindex(b)) for j in eachindex(b[1])] for row in a]
end

function dot(a, b)
    total = 0.0
    @simd for i in eachindex(a)
        @inbounds total += a[i] * b[i]
    end
    total
end

const SIZE = 40 # To time: 1500
a = [Float64(i % 7 - 3) for i in 1:SIZE^2]
b = [Float64(i % 11) for i in 1:SIZE^2]
c = multiply(a, b, SIZE)
println(c[1], " ", c[end], " ", dot(c, a))
println(multiply([[1, 2], [3, 4]], [[5, 6, 7], [8, 9, 10]]))

m = [1 2; 3 4]
println(m * m, " ", m^10, " ", size(m), " ", m[:, 2], " ", m[2, :], " ", m * [1, -1])
grid = zeros(Int, 2, 3)
grid[2, end] = 7
println(grid, " ", [i / j for i in 1:2, j in 1:3], " ", typeof(grid))
