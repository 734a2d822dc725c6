function counter()
    count = 0
    () -> count += 1
end
first_counter, second_counter = counter(), counter()
first_counter(); first_counter()
println(first_counter(), " ", second_counter())

adder(n) = x -> x + n
twice(f) = f ∘ f
println(twice(adder(2))(1), " ", twice(twice(adder(0.5)))(0), " ", 3 |> adder(1) |> sqrt)

function composed(n)
    f = identity
    for i in 1:n
        g = f
        f = x -> g(x) * i
    end
    f(1)
end
println(composed(10), " ", [f() for f in [() -> i * i for i in 1:3]])

function paths(n)
    memo = fill(-1, n + 1)
    function ways(k)
        k <= 1 && return 1
        memo[k] < 0 && (memo[k] = ways(k - 1) + ways(k - 2))
        memo[k]
    end
    ways(n)
end
println(paths(80))

total = sum(1:4) do x
    x == 2 && return 0
    x * x
end
println(total, " ", [op(6, 3) for op in (+, -, *, /, max)], " ", sqrt)

greet(name, greeting="Hello"; mark::String="!", times=1) = "$greeting, $name$(mark^times)"
println(greet("A"), greet("B", "Hi"), greet("C"; times=3), greet("D", mark="?"))
