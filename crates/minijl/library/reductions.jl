# Folds and searches.

function _fold(f, op, xs, result)
    for x in xs
        result = op(result, f(x))
    end
    result
end
function _fold(f, op, xs, ::_Absent)
    next = iterate(xs)
    next === nothing && return _fold_of_none(f, op, xs)
    result = _fold_of_one(op, f(next[1]))
    while true
        next = iterate(xs, next[2])
        next === nothing && return result
        result = op(result, f(next[1]))
    end
end

# Sums and products of small integers are wide.
_widened(x) = x isa Union{_Signed,Bool} ? Int(x) : x isa _Unsigned ? UInt(x) : x
_add(a, b) = _widened(a) + _widened(b)
_multiply(a, b) = _widened(a) * _widened(b)
_fold_of_one(op, x) = x
_fold_of_one(::Union{typeof(_add),typeof(_multiply)}, x) = _widened(x)
_fold_of_one(::typeof(+), x::Bool) = Int(x)

function _fold_of_none(f, op, xs)
    if !_is_computed(xs) && isconcretetype(eltype(xs)) && f isa Union{typeof(identity),typeof(abs),typeof(abs2)}
        op isa Union{typeof(+),typeof(_add)} && eltype(xs) <: Number && return _fold_of_one(op, zero(eltype(xs)))
        op isa Union{typeof(*),typeof(_multiply)} && eltype(xs) <: Union{Number,String} && return _fold_of_one(op, one(eltype(xs)))
    end
    throw(ArgumentError("reducing over an empty collection is not allowed; consider supplying `init` to the reducer"))
end

mapfoldl(f, op, xs; init=_absent) = _fold(f, op, xs, init)
mapreduce(f, op, xs; init=_absent) = _fold(f, op, xs, init)
foldl(op, xs; init=_absent) = _fold(identity, op, xs, init)
reduce(op, xs; init=_absent) = _fold(identity, op, xs, init)
foldr(op, xs; init=_absent) = _fold(identity, (a, b) -> op(b, a), reverse(collect(xs)), init)
sum(f, xs; init=_absent) = init === _absent && xs isa AbstractArray ? _sum_in_halves(f, xs, 1, length(xs)) : _fold(f, _add, xs, init)
prod(f, xs; init=_absent) = _fold(f, _multiply, xs, init)
maximum(f, xs; init=_absent) = _fold(f, max, xs, init)
minimum(f, xs; init=_absent) = _fold(f, min, xs, init)
sum(xs; init=_absent) = sum(identity, xs; init)
prod(xs; init=_absent) = prod(identity, xs; init)
maximum(xs; init=_absent) = maximum(identity, xs; init)
minimum(xs; init=_absent) = minimum(identity, xs; init)
extrema(f, xs) = (minimum(f, xs), maximum(f, xs))
extrema(xs) = extrema(identity, xs)
count(test, xs) = _fold(x -> test(x)::Bool, +, xs, 0)
count(xs) = count(identity, xs)

# Long sums are split, which keeps the rounding error small.
function _sum_in_halves(f, xs, low, high)
    high < low && return _fold_of_none(f, _add, xs)
    middle = (low + high) >> 1
    high - low >= 1024 && return _sum_in_halves(f, xs, low, middle) + _sum_in_halves(f, xs, middle + 1, high)
    result, next = _widened(f(xs[low])), low + 1
    if result isa Float64 && isconcretetype(eltype(xs)) && high - low > 8
        result, next = _sum_in_lanes(f, xs, result + f(xs[next]), next + 1, high)
    end
    for i in next:high
        result = _add(result, f(@inbounds xs[i]))
    end
    result
end

# Julia sums floats in four of the CPU's vectors at once, and the order shows in the last digits. This takes the same
# order at every level. It gives the sum, and the first index that is left over.
function _sum_in_lanes(f, xs, start, next, high)
    lanes = _pure_ccall(:minijl_vector_lanes, Int)
    high - next + 1 < 4lanes && return (start, next)
    sums = setindex!(fill(-0.0, 4lanes), start, 1)
    while high - next + 1 >= 4lanes
        @inbounds for lane in 1:4lanes
            sums[lane] += f(xs[next+lane-1])
        end
        next += 4lanes
    end
    for lane in 1:lanes
        sums[lane] = sums[lane] + sums[lane+lanes] + sums[lane+2lanes] + sums[lane+3lanes]
    end
    while (lanes >>= 1) > 0
        for lane in 1:lanes
            sums[lane] += sums[lane+lanes]
        end
    end
    (sums[1], next)
end

function any(test, xs)
    for x in xs
        test(x) && return true
    end
    false
end
all(test, xs) = !any(x -> !test(x), xs)
any(xs) = any(identity, xs)
all(xs) = all(identity, xs)
in(x, xs) = any(y -> y == x, xs)
in(xs) = x -> x in xs
const ∈ = in
∉(x, xs) = !(x in xs)
allequal(xs) = isempty(xs) || all(isequal(first(xs)), xs)
allunique(xs) = length(unique(xs)) == length(xs)

function accumulate(op, xs::AbstractVector; init=_absent)
    isempty(xs) && return empty(xs)
    total = Ref{Any}(init)
    map(x -> total[] = total[] === _absent ? _fold_of_one(op, x) : op(total[], x), xs)
end
function _running(op, xs)
    result = collect(Generator(_widened, xs))
    for i in 2:length(result)
        result[i] = op(result[i-1], result[i])
    end
    result
end
cumprod(xs::AbstractVector) = _running(*, xs)
function cumsum(xs::AbstractVector)
    # As in Julia, the first element is added last.
    isempty(xs) ? _running(+, xs) : pushfirst!(map(x -> xs[1] + x, _running(+, xs[2:end])), xs[1])
end
diff(xs::AbstractVector) = [xs[i+1] - xs[i] for i in 1:length(xs)-1]

function _best(is_better, f, xs)
    isempty(xs) && _fold_of_none(f, is_better, xs)
    best, place = f(first(xs)), first(keys(xs))
    for (key, x) in zip(keys(xs), xs)
        key == place && continue
        value = f(x)
        is_better(value, best) && ((best, place) = (value, key))
    end
    (best, place)
end
_is_nan(x) = x isa Float64 && isnan(x)
findmax(f, xs) = _best((a, b) -> isless(b, a), f, xs)
findmin(f, xs) = _best((a, b) -> !_is_nan(b) && (_is_nan(a) || isless(a, b)), f, xs)
findmax(xs) = findmax(identity, xs)
findmin(xs) = findmin(identity, xs)
argmax(xs) = findmax(xs)[2]
argmin(xs) = findmin(xs)[2]
argmax(f, xs) = (all = collect(xs); all[findmax(f, all)[2]])
argmin(f, xs) = (all = collect(xs); all[findmin(f, all)[2]])

function _find(test, xs, indices)
    for i in indices
        test(xs[i]) && return i
    end
    nothing
end
findfirst(test::Function, xs) = _find(test, xs, keys(xs))
findlast(test::Function, xs) = _find(test, xs, reverse(keys(xs)))
findnext(test::Function, xs::AbstractVector, start::Integer) = _find(test, xs, start:length(xs))
findprev(test::Function, xs::AbstractVector, start::Integer) = _find(test, xs, start:-1:1)
findall(test::Function, xs) = Int[i for i in keys(xs) if test(xs[i])]
findfirst(xs::AbstractVector) = findfirst(identity, xs)
findlast(xs::AbstractVector) = findlast(identity, xs)
findall(xs::AbstractVector) = findall(identity, xs)

function unique(f, xs)
    all = collect(xs)
    keys = map(f, all)
    eltype(keys) <: Union{Real,String,Char} || return all[Int[i for i in eachindex(all) if findfirst(isequal(keys[i]), keys) == i]]
    order = sortperm(keys)
    all[sort!(Int[order[i] for i in eachindex(order) if i == 1 || !isequal(keys[order[i]], keys[order[i-1]])])]
end
unique(xs) = unique(identity, xs)
unique!(v::Vector) = copy!(v, unique(v))
union(a::AbstractVector, b::AbstractVector) = unique(vcat(a, b))
intersect(a::Vector, b::AbstractVector) = filter(in(b), unique(a))
setdiff(a::AbstractVector, b::AbstractVector) = filter(!in(b), unique(a))
issubset(a, b) = all(in(b), a)
