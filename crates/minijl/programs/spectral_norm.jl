# The largest singular value of an infinite matrix, by the power method.
entry(i, j) = 1.0 / ((i + j - 2) * (i + j - 1) ÷ 2 + i)

function multiply!(out, v, transposed::Bool)
    n = length(v)
    for i in 1:n
        total = 0.0
        @inbounds for j in 1:n
            total += (transposed ? entry(j, i) : entry(i, j)) * v[j]
        end
        out[i] = total
    end
    out
end

function spectral_norm(n)
    u, v, scratch = ones(n), zeros(n), zeros(n)
    for _ in 1:10
        multiply!(v, multiply!(scratch, u, false), true)
        multiply!(u, multiply!(scratch, v, false), true)
    end
    uv = vv = 0.0
    for i in eachindex(u)
        uv += u[i] * v[i]
        vv += v[i] * v[i]
    end
    sqrt(uv / vv)
end

const SIZE = 100 # To time: 4000
println(spectral_norm(SIZE))
