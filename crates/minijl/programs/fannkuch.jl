# The most prefix reversals that any permutation needs.
function flips!(work, permutation)
    copyto!(work, permutation)
    count = 0
    while (k = work[1]) != 1
        reverse!(work, 1, k)
        count += 1
    end
    count
end

function next_permutation!(p)
    i = length(p) - 1
    while i >= 1 && p[i] > p[i+1]
        i -= 1
    end
    i == 0 && return false
    j = length(p)
    while p[j] < p[i]
        j -= 1
    end
    p[i], p[j] = p[j], p[i]
    reverse!(p, i + 1, length(p))
    true
end

function fannkuch(n)
    p, work, most, total = collect(1:n), zeros(Int, n), 0, 0
    while true
        count = flips!(work, p)
        most, total = max(most, count), total + count
        next_permutation!(p) || return most, total
    end
end

const SIZE = 7 # To time: 10
println(fannkuch(SIZE))
