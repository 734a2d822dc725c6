function escape_time(cr, ci, limit)
    zr = zi = 0.0
    for n in 0:limit-1
        zr * zr + zi * zi > 4 && return n
        zr, zi = zr * zr - zi * zi + cr, 2zr * zi + ci
    end
    limit
end

for y in -1.0:0.125:1.0
    println(join(escape_time(x, y, 50) == 50 ? '#' : '.' for x in -2.0:0.05:0.5))
end

function total_time(n)
    total = 0
    for row in 1:n, column in 1:n
        total += escape_time(2.5 * column / n - 2, 2 * row / n - 1, 200)
    end
    total
end

const SIZE = 100 # To time: 2500
println(total_time(SIZE))
