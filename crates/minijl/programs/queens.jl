function place!(columns, row, n, solutions)
    row > n && return push!(solutions, copy(columns))
    for column in 1:n
        if all(r -> columns[r] != column && abs(columns[r] - column) != row - r, 1:row-1)
            columns[row] = column
            place!(columns, row + 1, n, solutions)
        end
    end
    solutions
end

solutions = place!(zeros(Int, 8), 1, 8, Vector{Int}[])
println(length(solutions), " solutions, first ", solutions[1])
for column in solutions[end]
    println(". "^(column - 1), "Q", " ."^(8 - column))
end
