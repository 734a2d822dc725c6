using Printf

function generation(board::Vector{Vector{Bool}})
    n = length(board)
    neighbours(r, c) = sum(board[mod1(r + dr, n)][mod1(c + dc, n)] for dr in -1:1, dc in -1:1 if (dr, dc) != (0, 0))
    [[neighbours(r, c) == 3 || (board[r][c] && neighbours(r, c) == 2) for c in 1:n] for r in 1:n]
end

board = [zeros(Bool, 8) for _ in 1:8]
for (r, c) in [(1, 2), (2, 3), (3, 1), (3, 2), (3, 3), (6, 6), (6, 7), (7, 6)]
    board[r][c] = true
end
for age in 1:6
    global board = generation(board)
    alive = sum(count, board)
    @printf("%-4s%3d alive, %6.2f%% %e\n", "#$age", alive, 100alive / 64, alive / 64)
end
foreach(row -> println(join(cell ? "o" : "." for cell in row)), board)
@show board[1] length(board) + 1
