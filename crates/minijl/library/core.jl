# Equality, conversion, promotion, reflection, and what the compiler's lowering calls.

identity(x) = x
isnothing(x) = x === nothing
something(x, rest...) = x
something(::Nothing, rest...) = something(rest...)
something() = throw(ArgumentError("No value arguments present"))
ifelse(condition::Bool, a, b) = condition ? a : b
|>(x, f) = f(x)
∘(f, g) = (args...) -> f(g(args...))
!(f::Function) = (args...) -> !f(args...)

==(a, b) = a === b
==(b) = a -> a == b
!=(a, b) = !(a == b)
!=(b) = a -> a != b
!==(a, b) = !(a === b)
isequal(a, b) = a == b
isequal(b) = a -> isequal(a, b)
<(a, b) = isless(a, b)
<(b) = a -> a < b
<=(a, b) = (a < b) | (a == b)
<=(b) = a -> a <= b
>(a, b) = b < a
>(b) = a -> a > b
>=(a, b) = b <= a
>=(b) = a -> a >= b
>:(a, b) = b <: a
cmp(a, b) = isless(a, b) ? -1 : isless(b, a) ? 1 : 0
min(a, b) = isless(b, a) ? b : a
max(a, b) = isless(b, a) ? a : b
minmax(a, b) = (min(a, b), max(a, b))
min(a, b, c, rest...) = min(min(a, b), c, rest...)
max(a, b, c, rest...) = max(max(a, b), c, rest...)
+(a, b, c, rest...) = +(a + b, c, rest...)
*(a, b, c, rest...) = *(a * b, c, rest...)

const ≤ = <=
const ≥ = >=
const ≠ = !=
const ≡ = ===
const ≢ = !==
const => = Pair

convert(::Type{T}, x) where T = x isa T ? x : _convert_other(T, x)
convert(::Type{T}, x::Number) where T<:Number = x isa T ? x : T(x)
_convert_other(::Type{Union{Nothing,T}}, x) where T = T === Union{} ? _cannot_convert(Nothing, x) : convert(T, x)
_convert_other(T, x) = _cannot_convert(T, x)
_cannot_convert(T, x) = throw(MethodError("Cannot `convert` an object of type $(typeof(x)) to an object of type $T"))
oftype(x, y) = convert(typeof(x), y)

promote_rule(::Type, ::Type) = Union{}
promote_type(::Type{T}) where T = T
promote_type(A, B, C, rest...) = promote_type(promote_type(A, B), C, rest...)
function promote_type(::Type{A}, ::Type{B}) where {A,B}
    A === B && return A
    A === Union{} && return B
    B === Union{} && return A
    (A === Any || B === Any) && return Any
    (Nothing <: A || Nothing <: B) && return Union{Nothing,promote_type(_not_nothing(A), _not_nothing(B))}
    promote_rule(A, B) === Union{} || return promote_rule(A, B)
    promote_rule(B, A) === Union{} ? typejoin(A, B) : promote_rule(B, A)
end
_not_nothing(::Type{Union{Nothing,T}}) where T = T
_not_nothing(T) = T

function promote(a, b)
    T = promote_type(typeof(a), typeof(b))
    (convert(T, a), convert(T, b))
end
function promote(a, b, c)
    T = promote_type(typeof(a), typeof(b), typeof(c))
    (convert(T, a), convert(T, b), convert(T, c))
end

supertype(T::Type) = _reflect(:parent, T)
nameof(T::Type) = _reflect(:name, T)
nameof(f::Function) = _reflect(:name, typeof(f))
fieldnames(T::Type) = _reflect(:field_names, T)
fieldcount(T::Type) = _reflect(:field_count, T)
nfields(x) = fieldcount(typeof(x))
propertynames(x) = fieldnames(typeof(x))
hasfield(T::Type, name::Symbol) = name in fieldnames(T)
hasproperty(x, name::Symbol) = hasfield(typeof(x), name)
isconcretetype(T::Type) = _reflect(:is_concrete, T)
isabstracttype(T::Type) = _reflect(:is_abstract, T)
isbitstype(T::Type) = _reflect(:is_bits, T)
isbits(x) = isbitstype(typeof(x))
ismutabletype(T::Type) = _reflect(:is_mutable, T)
ismutable(x) = ismutabletype(typeof(x))

function _field_named(x, name::Symbol)
    index = findfirst(==(name), propertynames(x))
    index === nothing && throw(FieldError("type $(nameof(typeof(x))) has no field `$name`"))
    getfield(x, index)
end

getindex(r::Ref) = r.x
setindex!(r::Ref, x) = (r.x = x; r)

# A `for` loop. Ranges and arrays have methods of their own, which make no tuples.
_start(xs) = iterate(xs)
_is_empty(xs, cursor) = cursor === nothing
@inline _element(xs, cursor) = cursor[1]
_advance(xs, cursor) = iterate(xs, cursor[2])
_is_done(xs, cursor) = cursor === nothing
@inline _simd_element(xs, index) = @inbounds xs[index+1]

# What `a, b = xs` indexes.
_destructurable(xs::Union{Tuple,AbstractVector}, count) = xs
_destructurable(p::Pair, count) = (p.first, p.second)
_destructurable(t::NamedTuple, count) = values(t)
function _destructurable(xs, count)
    parts = _collect_values(_Take(xs, count))
    length(parts) < count ? throw(BoundsError(xs, length(parts) + 1)) : parts
end

_after(xs::Tuple, ::Tuple{}) = xs
_after(xs::Tuple, taken::Tuple) = _after(_tail(xs), _tail(taken))
_after(xs::Union{AbstractVector,AbstractString}, taken::Tuple) = xs isa AbstractVector ? xs[length(taken)+1:end] : _refuse("`...` on a string here")

# `f(a, xs...)` is `_splat(f, (a,), xs)`.
@inline _splat(f, xs::Tuple) = f(xs...)
@inline _splat(f, xs, ys, rest...) = _splat(f, _joined(xs, ys), rest...)
_splat(f, xs) = _apply_to_vector(f, _collect_values(xs))
_joined(xs::Tuple, ys::Tuple) = (xs..., ys...)
_joined(xs, ys) = _collect_values(_Flatten((xs, ys)))
_joined(xs::Tuple{}, ys::Tuple) = ys

_apply_to_vector(f::Union{typeof(+),typeof(*),typeof(min),typeof(max),typeof(vcat)}, xs) = foldl(f, xs)
_apply_to_vector(::typeof(string), xs) = join(xs)
_apply_to_vector(f::Union{typeof(print),typeof(println)}, xs) = !isempty(xs) && xs[1] isa IO ? f(xs[1], join(xs[2:end])) : f(join(xs))
_apply_to_vector(::typeof(_vector), xs) = _promoted_vector(xs)
function _apply_to_vector(f, xs)
    n = length(xs)
    n == 0 && return f()
    n == 1 && return f(xs[1])
    n == 2 && return f(xs[1], xs[2])
    n == 3 && return f(xs[1], xs[2], xs[3])
    n == 4 && return f(xs[1], xs[2], xs[3], xs[4])
    _refuse("spreading more than four elements of a vector in this call")
end
function _apply_to_vector(::typeof(tuple), xs)
    length(xs) > 8 && _refuse("making a tuple of more than eight elements of a vector")
    _tuple_of(xs, (), ((), (), (), (), (), (), (), ()))
end
_tuple_of(xs, done, ::Tuple{}) = done
_tuple_of(xs, done, room) = length(done) == length(xs) ? done : _tuple_of(xs, (done..., xs[length(done)+1]), _tail(room))
_splat(::typeof(push!), v::Tuple{AbstractVector}, xs) = append!(v[1], xs)

time_ns() = _ccall(:minijl_nanoseconds, UInt64)
_seconds_since(start) = (time_ns() - start) / 1e9
_gc(full::Bool=true) = _ccall(:minijl_collect, Nothing, Int(full))
exit(status::Integer=0) = _ccall(:minijl_exit, Union{}, Int(status))
