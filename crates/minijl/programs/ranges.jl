for r in (1:5, 5:1, 1:2:10, 10:-3:1, 0:5:0, 3:-1:4, -2:2)
    println(r, " ", length(r), " ", collect(r), " ", sum(r), " ", isempty(r), " ", step(r), " ", reverse(r), " ", 3 in r)
end
println(typeof(1:2), " ", typeof(1:2:3), " ", (1:10)[3], " ", (1:10)[2:4], " ", last(1:2:10), " ", [1:2, 3:4], " ", [1:3;], " ", (1:3) == [1, 2, 3])
println(0:0.25:1, collect(0:0.1:1), collect(1.0:3), length(0:0.1:0.3), collect(1:-0.4:0))
println(collect(range(0, 1, length=4)), range(1, 10, step=3), range(0, stop=2, length=5), (1:3) .+ 1, 2 .* (1:3), (1:3) .^ 2)

for i in typemax(Int)-1:typemax(Int)
    print(i, " ")
end
for i in 1:3, j in 1:3
    j == 2 && continue
    i == 3 && break
    print((i, j))
end
println()

struct Countdown
    from::Int
end
Base.iterate(c::Countdown, n=c.from) = n < 1 ? nothing : (n, n - 1)
Base.length(c::Countdown) = c.from
println([n^2 for n in Countdown(3)], collect(Countdown(2)), sum(Countdown(100)), " ", 2 in Countdown(1))
