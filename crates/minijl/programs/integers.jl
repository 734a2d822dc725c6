println(typemax(Int) + 1, " ", typemin(Int), " ", -typemin(Int), " ", 3^40, " ", 2^63, " ", -2^2, " ", (-1)^5, " ", 1_000 * 3)
for (a, b) in ((7, 2), (-7, 2), (7, -2), (-7, -2), (6, 3))
    println((a ÷ b, a % b, mod(a, b), fld(a, b), cld(a, b), divrem(a, b), mod1(a, b), a / b))
end
println(1 << 62, " ", 1 << 64, " ", -8 >> 1, " ", -8 >>> 60, " ", 8 >> -1, " ", -1 >> 70, " ", 6 & 3, " ", 6 | 3, " ", 6 ⊻ 3, " ", ~5)
println(gcd(12, -18), " ", lcm(4, 6), " ", isqrt(99), " ", factorial(20), " ", binomial(60, 30), " ", powermod(2, 10^12, 10^15 + 37))
println(digits(1230), " ", ndigits(-999), " ", count_ones(255), " ", leading_zeros(1), " ", trailing_zeros(8), " ", string(255, base=2), " ", string(5, pad=3))
println(true + true, " ", true * 2.5, " ", -true, " ", true & false, " ", !true, " ", Int(true), " ", sum([true, false, true]), " ", 1 < 2 <= 2 != 3)
println(0xff + 0x01, " ", 0xff + 1, " ", repr(0x0a), " ", [0x1234], " ", Int32(7) * 2, " ", typeof(Int32(7) * Int32(2)), " ", 300 % UInt8, " ", -1 < 0x01)

function xorshift(state::UInt64)
    state ⊻= state << 13
    state ⊻= state >> 7
    state ⊻ (state << 17)
end
let state = 0x9e3779b97f4a7c15
    for _ in 1:3
        state = xorshift(state)
        println(state, " ", Int(state % 100), " ", (state >> 11) / 2^53)
    end
end

function collatz(n)
    steps = 0
    while n != 1
        n = isodd(n) ? 3n + 1 : n ÷ 2
        steps += 1
    end
    steps
end
println(findmax(collatz, 1:10_000))
