struct Overdrawn <: Exception
    amount::Int
end
Base.showerror(io::IO, e::Overdrawn) = print(io, "overdrawn by ", e.amount)

function explain(f)
    try
        println("gave ", f())
    catch e
        println(e, " | ", sprint(showerror, e))
    end
end
explain(() -> 1)
explain(() -> throw(Overdrawn(5)))
explain(() -> error("code ", 7))
explain(() -> throw("a string"))
explain(() -> [1, 2, 3][4])
explain(() -> zeros(2, 2)[3, 1])
explain(() -> (1, 2)[3])
explain(() -> (1:3)[0])
explain(() -> "abc"[5])
explain(() -> [1, 2][1:3])
explain(() -> [1, 2][1.0])
explain(() -> 1 ÷ 0)
explain(() -> mod(1, 0))
explain(() -> typemin(Int) ÷ -1)
explain(() -> sqrt(-1.0))
explain(() -> log(-2))
explain(() -> Int(1.5))
explain(() -> round(Int, NaN))
explain(() -> push!([1], 2.5))
explain(() -> UInt8(300))
explain(() -> pop!(Int[]))
explain(() -> maximum(Int[]))
explain(() -> parse(Int, "12x"))
explain(() -> factorial(21))
explain(() -> (n = -1; 2^n))
explain(() -> Vector{String}(undef, 1)[1])
explain(() -> @assert 1 + 2 * 3 < 4)
explain(() -> @assert false "why")
explain(() -> throw(DomainError(-1, "must be positive")))
explain(() -> [1, 2] + [1])

for f in (() -> (1 ? 2 : 3), () -> "s"::Int, () -> (local x; x))
    try f() catch e; println(typeof(e)) end
end

forever(n) = 1 + forever(n + 1)
println(try forever(0) catch e; e isa StackOverflowError end)
