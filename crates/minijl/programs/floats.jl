for x in (0.0, -0.0, 1.0, 0.1 + 0.2, 1 / 3, 100000.0, 999999.9, 1e6, 1234567.8, 0.0001, 0.00001234, 1e21, 5e-324, floatmax(Float64), Inf, -Inf, NaN)
    print(x, " ")
end
println()
println(round(2.5), " ", round(-3.5), " ", round(Int, 3.5), " ", floor(-2.5), " ", ceil(Int, 2.1), " ", trunc(-2.9), " ", round(7))
println(round(pi, digits=3), " ", round(1234.5678; digits=-2), " ", round(0.012345, sigdigits=2), " ", round(2.675, digits=2))
println(7.5 % 2, " ", mod(-7.5, 2), " ", div(7.5, 2), " ", fld(-7.5, 2), " ", 1 / 0, " ", 0 / 0, " ", 2^-1, " ", 2.0^10, " ", 2^0.5, " ", 1.1^7, " ", 10.0^-3)
println(min(0.0, -0.0), " ", max(1, NaN), " ", max(1, 2.0), " ", abs(-2.5), " ", sign(-3.0), " ", clamp(5, 0, 2.5), " ", hypot(3, 4), " ", cbrt(27))
println(NaN == NaN, isequal(NaN, NaN), 0.0 == -0.0, 0.0 === -0.0, 2^53 + 1 == 2.0^53, 2^53 + 1 > 2.0^53, 1 == 1.0, 0.1 + 0.2 ≈ 0.3)
println(exp(1), " ", log(10), " ", log2(8), " ", log10(1000), " ", sin(1), " ", cos(pi), " ", atan(1, 1), " ", sqrt(2), " ", pi, " ", 2pi, " ", ℯ^2)
println(eps(), " ", nextfloat(1.0), " ", isnan(NaN), isinf(-Inf), isfinite(1), isinteger(2.0), " ", float(3), " ", parse(Float64, "1e3"))
println([1.0, 1e10, 1 / 3], (0.5, -1e-7), " ", sort([2.0, NaN, -0.0, 0.0, -Inf]))

println(1.05^10, " ", 10.0^-5, " ", 7^-3, " ", [x^5 for x in (1.12, 0.38)], " ", [0.75^n for n in -4:4], " ", 0.99^365.0)

function newton(f, slope, x; tolerance=1e-12)
    steps = 0
    while abs(f(x)) > tolerance
        x -= f(x) / slope(x)
        steps += 1
    end
    (root=x, steps=steps)
end
println(newton(x -> x^3 - 2, x -> 3x^2, 1.0))
