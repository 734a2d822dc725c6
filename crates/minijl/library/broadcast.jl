# `f.(xs)` and `a .+ b`. Each dot makes its own array.

const _Container = Union{AbstractArray,Tuple}

_broadcast_size(x) = ()
_broadcast_size(t::Tuple) = (length(t),)
_broadcast_size(xs::AbstractArray) = size(xs)

function _common_length(a, b)
    a == b || b == 1 ? a : a == 1 ? b : throw(DimensionMismatch("arrays could not be broadcast to a common size: a has axes Base.OneTo($a) and b has axes Base.OneTo($b)"))
end
_common_size(::Tuple{}, ::Tuple{}) = ()
_common_size(a::Tuple, ::Tuple{}) = a
_common_size(::Tuple{}, b::Tuple) = b
_common_size(a::Tuple, b::Tuple) = (_common_length(a[1], b[1]), _common_size(_tail(a), _tail(b))...)
_size_of_all() = ()
_size_of_all(x, rest...) = _common_size(_broadcast_size(x), _size_of_all(rest...))

_broadcast_at(x::Union{Number,AbstractString,Char,Symbol,Nothing,Type,Function,Pair}, i, j) = x
_broadcast_at(r::Ref, i, j) = r[]
_broadcast_at(xs::Union{AbstractVector,Tuple}, i, j) = xs[min(i, length(xs))]
_broadcast_at(m::AbstractMatrix, i, j) = m[min(i, size(m, 1)), min(j, size(m, 2))]

_has_array() = false
_has_array(x, rest...) = x isa AbstractArray || _has_array(rest...)
_first_tuple(x, rest...) = x isa Tuple ? x : _first_tuple(rest...)
_positions(::Tuple{}, i) = ()
_positions(t::Tuple, i) = (i, _positions(_tail(t), i + 1)...)

function broadcast(f, args...; digits=_absent)
    digits === _absent || return broadcast((xs...) -> f(xs...; digits), args...)
    at(i, j) = f(map(arg -> _broadcast_at(arg, i, j), args)...)
    shape = _size_of_all(args...)
    shape isa Tuple{} && return at(1, 1)
    shape isa Tuple{Int,Int} && return [at(i, j) for i in 1:shape[1], j in 1:shape[2]]
    _has_array(args...) || return map(i -> at(i, 1), _positions(_first_tuple(args...), 1))
    result = [at(i, 1) for i in 1:shape[1]]
    result isa Vector{Bool} ? BitVector(result) : result
end

# Arithmetic keeps a range a range.
_shifted(r::AbstractUnitRange, x::Integer) = first(r)+x:last(r)+x
_shifted(r::AbstractRange, x) = first(r)+x:step(r):last(r)+x
broadcast(::typeof(+), r::AbstractRange, x::Real) = _shifted(r, x)
broadcast(::typeof(+), x::Real, r::AbstractRange) = _shifted(r, x)
broadcast(::typeof(-), r::AbstractRange, x::Real) = _shifted(r, -x)
broadcast(::typeof(-), x::Real, r::AbstractRange) = _shifted(-r, x)
broadcast(f::Union{typeof(*),typeof(/)}, r::AbstractRange, x::Real) = f(r, x)
broadcast(::typeof(*), x::Real, r::AbstractRange) = x * r

function _broadcast_assign!(target::AbstractArray, source)
    _size_of_all(target, source) == size(target) || throw(DimensionMismatch("array could not be broadcast to match destination"))
    source isa _Container || return fill!(target, _broadcast_at(source, 1, 1))
    copyto!(target, broadcast((_, x) -> x, target, source))
end
_broadcast_update!(f, target, source) = _broadcast_assign!(target, broadcast(f, target, source))
