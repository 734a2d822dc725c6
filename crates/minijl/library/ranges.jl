# Ranges. `stop` is the last element, or one step before `start` if there is none.

struct UnitRange{T} <: AbstractUnitRange{T}
    start::T
    stop::T
    UnitRange{T}(start, stop) where T = new{T}(start, stop >= start ? stop : start - one(start))
end
UnitRange(start::T, stop::T) where T = UnitRange{T}(start, stop)

struct OneTo{T} <: AbstractUnitRange{T}
    stop::T
    OneTo(stop::T) where T = new{T}(max(stop, zero(stop)))
end

struct StepRange{T,S} <: AbstractRange{T}
    start::T
    step::S
    stop::T
    @inline function StepRange(start::T, step::S, stop::T) where {T,S}
        step == 0 && throw(ArgumentError("step cannot be zero"))
        is_empty = step > 0 ? stop < start : stop > start
        new{T,S}(start, step, is_empty ? start - sign(step) : stop - rem(stop - start, step))
    end
end

# Element `i`, from 0, is `(_start + i * _step) / _scale`. Where the ends are simple fractions, that is exact until the
# division.
struct StepRangeLen <: AbstractRange{Float64}
    _start::Float64
    _step::Float64
    _scale::Float64
    _length::Int
end

(:)(start::T, stop::T) where T<:Integer = UnitRange{T}(start, stop)
(:)(start::Real, stop::Real) = _promoted(:, start, stop)
(:)(start::Float64, stop::Float64) = start:1.0:stop
(:)(start::Char, stop::Char) = StepRange(start, 1, stop)
(:)(start::Char, step::Integer, stop::Char) = StepRange(start, step, stop)
@inline function (:)(start::Integer, step::Integer, stop::Integer)
    first, last = promote(start, stop)
    StepRange(first, step, last)
end

# The smallest denominator with which a continued fraction gives `x` exactly, or 0.
function _denominator(x::Float64)
    rest, numerators, denominators = x, (0.0, 1.0), (1.0, 0.0)
    while abs(rest) <= 16777216
        whole = trunc(rest)
        numerators = (numerators[2], whole * numerators[2] + numerators[1])
        denominators = (denominators[2], whole * denominators[2] + denominators[1])
        max(abs(numerators[2]), abs(denominators[2])) > 16777216 && break
        numerators[2] / denominators[2] == x && return abs(Int(denominators[2]))
        rest = 1 / (rest - whole)
    end
    0
end

function _float_range(start, step, count)
    scale = lcm(_denominator(start), _denominator(step))
    scale == 0 ? StepRangeLen(start, step, 1, count) : StepRangeLen(round(start * scale), round(step * scale), scale, count)
end

function (:)(start::Real, step::Real, stop::Real)
    step == 0 && throw(ArgumentError("range step cannot be zero"))
    r = _float_range(float(start), float(step), max(0, round(Int, (stop - start) / step) + 1))
    overshoots = !isempty(r) && (step > 0 ? last(r) > stop : last(r) < stop)
    StepRangeLen(r._start, r._step, r._scale, r._length - overshoots)
end

range(start=nothing, last=nothing, count=nothing; stop=last, length=count, step=nothing) = _range(start, step, stop, length)
_range(start::Real, ::Nothing, stop::Real, ::Nothing) = start:stop
_range(start::Real, step::Real, stop::Real, ::Nothing) = start:step:stop
_range(start::Integer, ::Nothing, ::Nothing, count::Integer) = start:start+count-1
_range(start::Integer, step::Integer, ::Nothing, count::Integer) = start:step:start+(count-1)*step
_range(start::Real, step::Real, ::Nothing, count::Integer) = _float_range(float(start), float(step), count)
function _range(start::Real, ::Nothing, stop::Real, count::Integer)
    count < 0 || (count == 1 && start != stop) ? throw(ArgumentError("range($start, stop=$stop, length=$count): endpoints differ")) : nothing
    scale, gaps = lcm(_denominator(float(start)), _denominator(float(stop))), max(count - 1, 1)
    scale == 0 && return StepRangeLen(start, stop - start, -gaps, count)
    StepRangeLen(round(start * scale) * gaps, round(stop * scale) - round(start * scale), scale * gaps, count)
end

# A negative `_scale` divides only the step, whose remainder is then carried along.
function _at(r::StepRangeLen, i)
    r._scale > 0 && return fma(i, r._step, r._start) / r._scale
    step = r._step / -r._scale
    fma(i, step, r._start) + i * fma(step, r._scale, r._step) / -r._scale
end
_at(r::AbstractRange, i) = first(r) + oftype(step(r), i) * step(r)

first(r::Union{UnitRange,StepRange}) = r.start
first(r::OneTo) = one(r.stop)
first(r::StepRangeLen) = _at(r, 0)
last(r::Union{UnitRange,OneTo,StepRange}) = r.stop
last(r::StepRangeLen) = _at(r, r._length - 1)
step(r::AbstractUnitRange) = one(r.stop)
step(r::StepRange) = r.step
step(r::StepRangeLen) = r._step / abs(r._scale)
isempty(r::AbstractUnitRange) = first(r) > last(r)
isempty(r::StepRange) = r.step > 0 ? r.start > r.stop : r.start < r.stop
length(r::AbstractUnitRange) = Int(last(r)) - Int(first(r)) + 1
length(r::StepRange) = isempty(r) ? 0 : Int(div(r.stop - r.start, r.step)) + 1
length(r::StepRangeLen) = r._length
size(r::AbstractRange) = (length(r),)

@inline function getindex(r::AbstractRange, i::Int)
    @boundscheck _is_index(i, length(r)) || throw(BoundsError(r, i))
    _at(r, i - 1)
end
getindex(r::AbstractUnitRange, indices::AbstractUnitRange{Int}) = (_check_indices(r, indices); _at(r, first(indices) - 1):_at(r, last(indices) - 1))
function getindex(r::AbstractRange, indices::AbstractRange{Int})
    _check_indices(r, indices)
    _at(r, first(indices) - 1):step(r)*step(indices):_at(r, last(indices) - 1)
end

const _ExactRange = Union{AbstractUnitRange,StepRange}
iterate(r::_ExactRange) = isempty(r) ? nothing : (first(r), first(r))
iterate(r::_ExactRange, previous) = previous == last(r) ? nothing : (previous + step(r), previous + step(r))
_start(r::AbstractUnitRange) = first(r)
_is_empty(r::AbstractUnitRange, cursor) = isempty(r)
_element(r::AbstractUnitRange, cursor) = cursor
_advance(r::AbstractUnitRange, cursor) = cursor + one(cursor)
_is_done(r::AbstractUnitRange, cursor) = cursor - one(cursor) == last(r)

in(x::Real, r::AbstractUnitRange) = first(r) <= x <= last(r) && isinteger(x)
sum(r::AbstractUnitRange{Int}) = iseven(length(r)) ? length(r) ÷ 2 * (first(r) + last(r)) : length(r) * (first(r) + length(r) ÷ 2)
reverse(r::_ExactRange) = last(r):-step(r):first(r)
reverse(r::StepRangeLen) = r._scale > 0 ? StepRangeLen(r._start + (r._length - 1) * r._step, -r._step, r._scale, r._length) : StepRangeLen(last(r), -r._step, r._scale, r._length)
copy(r::AbstractRange) = r
-(r::AbstractRange) = -first(r):-step(r):-last(r)
*(x::Real, r::AbstractRange) = x*first(r):x*step(r):x*last(r)
*(r::AbstractRange, x::Real) = x * r
/(r::AbstractRange, x::Real) = range(first(r) / x, last(r) / x, length(r))
