# Tuples, named tuples and pairs.

_tail(t::Tuple) = _all_but_first(t...)
_all_but_first(first, rest...) = rest
const tail = _tail

length(t::Union{Tuple,NamedTuple}) = nfields(t)
firstindex(::Tuple) = 1
lastindex(t::Tuple) = length(t)
keys(t::Tuple) = OneTo(length(t))
@inline getindex(t::Union{Tuple,NamedTuple,Pair}, i::Integer) = 1 <= i <= nfields(t) ? getfield(t, Int(i)) : throw(BoundsError(t, i))
getindex(t::Tuple, indices::AbstractVector) = _apply_to_vector(tuple, [t[i] for i in indices])
@inline iterate(t::Union{Tuple,NamedTuple,Pair}, i::Int=1) = i > nfields(t) ? nothing : (getfield(t, i), i + 1)
iterate(::Tuple{}, i::Int=1) = nothing
first(t::Tuple) = t[1]
first(::Tuple{}) = throw(ArgumentError("tuple must be non-empty"))
last(t::Tuple) = _last_of(t...)
_last_of(x) = x
_last_of(x, rest...) = _last_of(rest...)
reverse(::Tuple{}) = ()
reverse(t::Tuple) = (reverse(_tail(t))..., t[1])
eltype(::Type{T}) where T<:Tuple = _join_all(Union{}, _reflect(:parameters, T)...)
_join_all(T) = T
_join_all(T, next, rest...) = _join_all(_promoted_join(T, next), rest...)

map(f, ::Tuple{}) = ()
@inline map(f, t::Tuple) = (f(t[1]), map(f, _tail(t))...)
map(f, ::Tuple{}, ::Tuple{}) = ()
@inline map(f, a::Tuple, b::Tuple) = (f(a[1], b[1]), map(f, _tail(a), _tail(b))...)
ntuple(f, n::Integer) = _apply_to_vector(tuple, [f(i) for i in 1:n])
Tuple(t::Tuple) = t
Tuple(t::NamedTuple) = values(t)
Tuple(xs) = _splat(tuple, xs)

function convert(::Type{T}, t::Tuple) where T<:Tuple
    t isa T && return t
    nameof(T) === :NTuple && _refuse("converting to a tuple type of any length")
    types = _reflect(:parameters, T)
    length(types) == length(t) ? map(convert, types, t) : _cannot_convert(T, t)
end

_pairwise(test, ::Tuple{}, ::Tuple{}) = true
_pairwise(test, ::Tuple{}, ::Tuple) = false
_pairwise(test, ::Tuple, ::Tuple{}) = false
_pairwise(test, a::Tuple, b::Tuple) = test(a[1], b[1]) && _pairwise(test, _tail(a), _tail(b))
==(a::Tuple, b::Tuple) = _pairwise(==, a, b)
isequal(a::Tuple, b::Tuple) = _pairwise(isequal, a, b)
_precedes(less, same, ::Tuple{}, ::Tuple{}) = false
_precedes(less, same, ::Tuple{}, ::Tuple) = true
_precedes(less, same, ::Tuple, ::Tuple{}) = false
_precedes(less, same, a::Tuple, b::Tuple) = same(a[1], b[1]) ? _precedes(less, same, _tail(a), _tail(b)) : less(a[1], b[1])
<(a::Tuple, b::Tuple) = _precedes(<, ==, a, b)
isless(a::Tuple, b::Tuple) = _precedes(isless, isequal, a, b)

keys(t::NamedTuple) = propertynames(t)
values(t::NamedTuple) = _fields(t)
haskey(t::NamedTuple, name::Symbol) = hasproperty(t, name)
getindex(t::NamedTuple, name::Symbol) = getfield(t, name)
==(a::NamedTuple, b::NamedTuple) = keys(a) == keys(b) && values(a) == values(b)

first(p::Pair) = p.first
last(p::Pair) = p.second
==(a::Pair, b::Pair) = a.first == b.first && a.second == b.second
isless(a::Pair, b::Pair) = isless((a.first, a.second), (b.first, b.second))
convert(::Type{Pair{A,B}}, p::Pair) where {A,B} = Pair{A,B}(p.first, p.second)
promote_rule(::Type{Pair{A,B}}, ::Type{Pair{C,D}}) where {A,B,C,D} = Pair{promote_type(A, C),promote_type(B, D)}
