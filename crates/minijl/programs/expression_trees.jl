# Dynamic dispatch through fields of an abstract type.
abstract type Term end
struct Num <: Term; value::Float64; end
struct Var <: Term; name::String; end
struct Add <: Term; left::Term; right::Term; end
struct Mul <: Term; left::Term; right::Term; end
struct Neg <: Term; inner::Term; end

evaluate(t::Num, x) = t.value
evaluate(t::Var, x) = x
evaluate(t::Add, x) = evaluate(t.left, x) + evaluate(t.right, x)
evaluate(t::Mul, x) = evaluate(t.left, x) * evaluate(t.right, x)
evaluate(t::Neg, x) = -evaluate(t.inner, x)

derive(::Num) = Num(0)
derive(::Var) = Num(1)
derive(t::Add) = add(derive(t.left), derive(t.right))
derive(t::Mul) = add(mul(derive(t.left), t.right), mul(t.left, derive(t.right)))
derive(t::Neg) = Neg(derive(t.inner))

add(a::Num, b::Num) = Num(a.value + b.value)
add(a::Num, b::Term) = a.value == 0 ? b : Add(a, b)
add(a::Term, b::Num) = add(b, a)
add(a, b) = Add(a, b)
mul(a::Num, b::Num) = Num(a.value * b.value)
mul(a::Num, b::Term) = a.value == 0 ? a : a.value == 1 ? b : Mul(a, b)
mul(a::Term, b::Num) = mul(b, a)
mul(a, b) = Mul(a, b)

text(t::Num) = string(t.value)
text(t::Var) = t.name
text(t::Neg) = "-" * text(t.inner)
text(t::Union{Add,Mul}) = "($(text(t.left)) $(t isa Add ? "+" : "*") $(text(t.right)))"

x = Var("x")
f = Add(Mul(x, Mul(x, x)), Neg(Mul(Num(2), x)))
println(f)
for order in 0:3
    println(text(f), " at 1.5 is ", evaluate(f, 1.5))
    global f = derive(f)
end
println(Add(x, Num(1)) == Add(Var("x"), Num(1.0)), " ", Term[x, Num(2)], " ", [x, Num(2)])

function integrate(n)
    term = foldl((t, k) -> Add(Mul(t, Var("x")), Num(k)), 1:20; init=Num(1))
    sum(evaluate(term, i / n) for i in 1:n) / n
end
const SIZE = 1000 # To time: 5_000_000
println(integrate(SIZE))
