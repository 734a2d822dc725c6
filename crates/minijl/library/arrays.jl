# Vectors and matrices.

_bad_size() = throw(ArgumentError("invalid GenericMemory size: the number of elements is either negative or too large for system address width"))

# It holds a byte for each element, where Julia's holds a bit.
struct BitVector <: AbstractVector{Bool}
    _bytes::Vector{Bool}
    BitVector(xs) = new(collect(Bool, xs))
    BitVector(::UndefInitializer, n::Integer) = new(Vector{Bool}(undef, n))
    BitVector() = new(Bool[])
end

struct SubArray{T,P,I} <: AbstractVector{T}
    parent::P
    _indices::I
end

Vector{T}() where T = Vector{T}(undef, 0)
Vector() = Vector{Any}()
Vector(::UndefInitializer, n::Integer) = Vector{Any}(undef, n)
Vector{T}(::UndefInitializer, size::Tuple{Integer}) where T = Vector{T}(undef, size[1])
Matrix{T}(::UndefInitializer, size::Tuple{Integer,Integer}) where T = Matrix{T}(undef, size...)
Vector{T}(::Nothing, n::Integer) where T = fill!(Vector{T}(undef, n), nothing)
Vector{T}(xs::AbstractVector) where T = copyto!(Vector{T}(undef, length(xs)), xs)
Matrix{T}(xs::AbstractMatrix) where T = copyto!(Matrix{T}(undef, size(xs)), xs)
Vector(xs::AbstractVector) = collect(xs)
(::Type{A})(::UndefInitializer, size...) where A<:Array = _reflect(:is_union, A) ? _array(eltype(A), size...) : _refuse("these dimensions")
_array(T, n::Integer) = Vector{T}(undef, n)
_array(T, rows::Integer, columns::Integer) = Matrix{T}(undef, rows, columns)
_array(T, size::Tuple) = _array(T, size...)
_array(T, size...) = _refuse("arrays other than vectors and matrices")
convert(::Type{Vector{T}}, xs::AbstractVector) where T = xs isa Vector{T} ? xs : Vector{T}(xs)
convert(::Type{Matrix{T}}, xs::AbstractMatrix) where T = xs isa Matrix{T} ? xs : Matrix{T}(xs)
convert(::Type{Vector}, xs::AbstractVector) = xs isa Vector ? xs : collect(xs)
convert(::Type{BitVector}, xs::AbstractVector) = xs isa BitVector ? xs : BitVector(xs)
function promote_rule(::Type{Vector{A}}, ::Type{Vector{B}}) where {A,B}
    T = promote_type(A, B)
    T === A || T === B ? Vector{T} : Union{}
end

fill(x, size...) = fill!(_array(typeof(x), size...), x)
zeros(::Type{T}, size...) where T = fill!(_array(T, size...), zero(T))
ones(::Type{T}, size...) where T = fill!(_array(T, size...), one(T))
zeros(size...) = zeros(Float64, size...)
ones(size...) = ones(Float64, size...)
trues(n::Integer) = fill!(BitVector(undef, n), true)
falses(n::Integer) = BitVector(undef, n)
zero(xs::AbstractArray) = fill!(similar(xs), zero(eltype(xs)))
similar(xs::AbstractArray, T::Type=eltype(xs)) = _array(T, size(xs))
similar(xs::AbstractArray, T::Type, n::Integer, more...) = _array(T, n, more...)
similar(xs::AbstractArray, n::Integer, more...) = similar(xs, eltype(xs), n, more...)
similar(xs::BitVector) = falses(length(xs))
similar(xs::BitVector, n::Integer) = falses(n)
empty(xs::AbstractVector) = similar(xs, 0)

# `[a, b]` and `T[a, b]`
_vector() = Vector{Any}()
_vector(xs::T...) where T = getindex(T, xs...)
_vector(xs...) = _promoted_vector(xs)
getindex(::Type{T}, xs...) where T = copyto!(Vector{T}(undef, length(xs)), xs)
function _promoted_vector(xs)
    T = Union{}
    for x in xs
        T = promote_type(T, typeof(x))
    end
    T === Union{} ? Vector{Any}() : collect(T, xs)
end
_promoted_vector(xs::Vector{T}) where T = isconcretetype(T) ? xs : _promoted_vector(Generator(identity, xs))
_promoted_vector(xs::Tuple) = collect(_promote_all(Union{}, xs...), xs)
_promote_all(T) = T
_promote_all(T, x, rest...) = _promote_all(promote_type(T, typeof(x)), rest...)

# `[a b; c d]`
function _matrix(lengths, xs...)
    any(x -> x isa AbstractArray, xs) && _refuse("concatenating arrays side by side")
    all(==(lengths[1]), lengths) || throw(ArgumentError("the rows of a matrix must have the same length"))
    permutedims(_reshaped(_vector(xs...), lengths[1], length(lengths)))
end

eltype(x) = eltype(typeof(x))
eltype(::Type) = Any
eltype(::Type{<:AbstractArray{T}}) where T = T
eltype(::Type{Vector}) = Any
ndims(::AbstractArray{T,N}) where {T,N} = N
size(v::Union{Vector,BitVector,SubArray}) = (length(v),)
size(m::Matrix) = (m._rows, m._columns)
size(xs::AbstractArray, dimension::Integer) = dimension <= ndims(xs) ? size(xs)[dimension] : 1
length(xs::AbstractArray) = prod(size(xs))
length(v::Vector) = v._length
length(m::Matrix) = m._rows * m._columns
length(v::BitVector) = length(v._bytes)
length(v::SubArray) = length(v._indices)
isempty(xs::AbstractArray) = length(xs) == 0
keys(v::AbstractVector) = OneTo(length(v))
values(xs) = xs
eachindex(xs) = keys(xs)
eachindex(xs::AbstractArray) = OneTo(length(xs))
function eachindex(xs::AbstractArray, others::AbstractArray...)
    all(other -> length(other) == length(xs), others) || throw(DimensionMismatch("all inputs to eachindex must have the same indices"))
    eachindex(xs)
end
axes(xs::AbstractArray) = map(OneTo, size(xs))
axes(xs::AbstractArray, dimension::Integer) = OneTo(size(xs, dimension))
firstindex(xs::AbstractArray, dimension=1) = 1
lastindex(xs::AbstractArray) = length(xs)
lastindex(xs::AbstractArray, dimension) = size(xs, dimension)
first(xs::AbstractArray) = xs[1]
last(xs) = xs[end]
last(v::AbstractVector, n::Integer) = v[max(1, end - n + 1):end]

@noinline _out_of_bounds(xs, indices...) = throw(BoundsError(xs, indices))
_is_index(i, count) = (i - 1) % UInt < count % UInt
@inline _check_index(xs, i) = _is_index(i, length(xs)) ? nothing : _out_of_bounds(xs, i)
@inline _check_index(m, i, j) = _is_index(i, size(m)[1]) & _is_index(j, size(m)[2]) ? nothing : _out_of_bounds(m, i, j)
_are_indices(indices, count) = all(i -> _is_index(i, count), indices)
_are_indices(r::AbstractRange, count) = isempty(r) || (_is_index(first(r), count) && _is_index(last(r), count))
_check_indices(xs, indices) = _are_indices(indices, length(xs)) ? nothing : _out_of_bounds(xs, indices)
checkbounds(::Type{Bool}, xs::AbstractArray, i) = _are_indices(i, length(xs))
checkbounds(::Type{Bool}, m::AbstractMatrix, i, j) = _are_indices(i, size(m, 1)) && _are_indices(j, size(m, 2))
checkbounds(xs::AbstractArray, indices...) = checkbounds(Bool, xs, indices...) ? nothing : _out_of_bounds(xs, indices...)

_place(v::Vector, i) = v._offset + (i - 1)
_place(m::Matrix, i) = i - 1
@inline function getindex(xs::Array, i::Int)
    @boundscheck _check_index(xs, i)
    _load(xs._memory, _place(xs, i))
end
@inline function setindex!(xs::Array, x, i::Int)
    element = convert(eltype(xs), x)
    @boundscheck _check_index(xs, i)
    _store!(xs._memory, _place(xs, i), element)
    xs
end
@inline function getindex(m::Matrix, i::Int, j::Int)
    @boundscheck _check_index(m, i, j)
    @inbounds m[i+(j-1)*m._rows]
end
@inline function setindex!(m::Matrix, x, i::Int, j::Int)
    @boundscheck _check_index(m, i, j)
    @inbounds m[i+(j-1)*m._rows] = x
    m
end
@inline function getindex(v::BitVector, i::Int)
    @boundscheck _check_index(v, i)
    @inbounds v._bytes[i]
end
@inline function setindex!(v::BitVector, x, i::Int)
    @boundscheck _check_index(v, i)
    @inbounds v._bytes[i] = x
    v
end
@inline function getindex(v::SubArray, i::Int)
    @boundscheck _check_index(v, i)
    v.parent[@inbounds v._indices[i]]
end
@inline function setindex!(v::SubArray, x, i::Int)
    @boundscheck _check_index(v, i)
    v.parent[@inbounds v._indices[i]] = x
    v
end
isassigned(xs::Array, i::Integer) = _is_index(i, length(xs)) && _is_assigned(xs._memory, _place(xs, i))
isassigned(xs::AbstractArray, i::Integer) = _is_index(i, length(xs))
get(xs::Union{AbstractArray,Tuple}, i::Integer, default) = _is_index(i, length(xs)) ? xs[i] : default

const _NotAnIndex = Union{Float64,Bool,Nothing,String,Char,Symbol}
const _OtherIndex = Union{Int32,Int16,Int8,_Unsigned}
_invalid_index(i) = throw(ArgumentError("invalid index: $(repr(i)) of type $(typeof(i))"))
getindex(xs::AbstractArray, i::_NotAnIndex) = _invalid_index(i)
setindex!(xs::AbstractArray, x, i::_NotAnIndex) = _invalid_index(i)
@inline getindex(xs::AbstractArray, i::_OtherIndex) = xs[Int(i)]
@inline setindex!(xs::AbstractArray, x, i::_OtherIndex) = setindex!(xs, x, Int(i))
getindex(m::AbstractMatrix, i::Int) = m[mod1(i, size(m, 1)), cld(i, size(m, 1))]

_selected(indices, count) = indices
_selected(::typeof(:), count) = 1:count
_selected(mask::AbstractVector{Bool}, count) = length(mask) == count ? findall(mask) : count+1:count+1
const _Selection = Union{AbstractVector,typeof(:)}
function view(xs::AbstractArray{T}, selection::_Selection) where T
    indices = _selected(selection, length(xs))
    _are_indices(indices, length(xs)) || _out_of_bounds(xs, selection)
    SubArray{T,typeof(xs),typeof(indices)}(xs, indices)
end
function _linear_indices(m, rows, columns)
    is, js = _selected(rows, size(m, 1)), _selected(columns, size(m, 2))
    checkbounds(m, is, js)
    Int[i + (j - 1) * size(m, 1) for j in js for i in is]
end
view(m::AbstractMatrix, i::Integer, columns::_Selection) = view(m, _linear_indices(m, i, columns))
view(m::AbstractMatrix, rows::_Selection, j::Integer) = view(m, _linear_indices(m, rows, j))
function getindex(xs::AbstractArray, selection::_Selection)
    part = view(xs, selection)
    copyto!(similar(xs, length(part)), part)
end
getindex(m::AbstractMatrix, i::Integer, columns::_Selection) = m[_linear_indices(m, i, columns)]
getindex(m::AbstractMatrix, rows::_Selection, j::Integer) = m[_linear_indices(m, rows, j)]
function getindex(m::AbstractMatrix, rows::_Selection, columns::_Selection)
    _reshaped(m[_linear_indices(m, rows, columns)], length(_selected(rows, size(m, 1))), length(_selected(columns, size(m, 2))))
end
function setindex!(xs::AbstractArray, source::AbstractArray, selection::_Selection)
    part = view(xs, selection)
    length(part) == length(source) || throw(DimensionMismatch("tried to assign $(length(source)) elements to $(length(part)) destinations"))
    copyto!(part, source === xs ? copy(source) : source)
    xs
end
setindex!(m::Matrix, source::AbstractArray, rows::_Selection, columns::Union{Integer,_Selection}) = setindex!(m, source, _linear_indices(m, rows, columns))
setindex!(m::Matrix, source::AbstractArray, i::Integer, columns::_Selection) = setindex!(m, source, _linear_indices(m, i, columns))

@inline iterate(xs::AbstractArray, i=1) = _is_index(i, length(xs)) ? (@inbounds(xs[i]), i + 1) : nothing
const _Indexed = Union{Array,BitVector,SubArray}
_start(::_Indexed) = 1
_is_empty(xs::_Indexed, cursor) = length(xs) < 1
@inline _element(xs::_Indexed, cursor) = @inbounds xs[cursor]
_advance(::_Indexed, cursor) = cursor + 1
_is_done(xs::_Indexed, cursor) = cursor > length(xs)

function fill!(xs::AbstractArray, x)
    element = convert(eltype(xs), x)
    for i in eachindex(xs)
        @inbounds xs[i] = element
    end
    xs
end
function copyto!(target::AbstractArray, source)
    i = 0
    for x in source
        target[i+=1] = x
    end
    target
end
copyto!(target::Vector{T}, source::Vector{T}) where T = copyto!(target, 1, source, 1, length(source))
function copyto!(target::AbstractArray, to::Integer, source::AbstractArray, from::Integer=1, count::Integer=length(source) - from + 1)
    count < 0 && throw(ArgumentError("tried to copy n=$count elements, but n should be non-negative"))
    _check_indices(target, to:to+count-1)
    _check_indices(source, from:from+count-1)
    target isa Array && typeof(target) === typeof(source) || return setindex!(target, source[from:from+count-1], to:to+count-1)
    _move!(target._memory, _place(target, to), source._memory, _place(source, from), count)
    target
end
_move!(target, to, source, from, count) = _ccall(:minijl_copy_memory, Nothing, target, Int(to), source, Int(from), Int(count))
copy(xs::AbstractArray) = copyto!(similar(xs), xs)
copy!(target::AbstractVector, source::AbstractVector) = copyto!(resize!(target, length(source)), source)
deepcopy(x) = isbits(x) || x isa Union{String,Symbol} ? x : _refuse("`deepcopy` of anything but numbers, strings, tuples and arrays of them")
deepcopy(t::Tuple) = map(deepcopy, t)
function deepcopy(xs::Array)
    any(i -> ismutable(xs[i]) && !(xs[i] isa String) && any(j -> xs[j] === xs[i], 1:i-1), eachindex(xs)) && _refuse("`deepcopy` of an array that holds one object twice")
    map!(deepcopy, similar(xs), xs)
end

# Julia's shares the elements. This one is for arrays that nothing else refers to.
_reshaped(xs, rows, columns) = copyto!(Matrix{eltype(xs)}(undef, rows, columns), xs)
permutedims(m::AbstractMatrix{T}) where T = T[m[i, j] for j in axes(m, 2), i in axes(m, 1)]

# Moves the elements to a new memory, with room before and after them.
@noinline function _reallocate!(v::Vector{T}, before, after) where T
    memory = _new_memory(T, before + length(v) + after)
    _move!(memory, before, v._memory, v._offset, length(v))
    v._memory, v._offset = memory, before
    nothing
end
_room(v::Vector) = _length(v._memory) - v._offset - length(v)
@inline function _grow_end!(v::Vector, count)
    _room(v) < count && _reallocate!(v, 0, max(count, length(v), 4))
    v._length += count
end
# What is dropped must not keep objects alive, nor show if the vector grows again.
_forget!(v::Vector{T}, from, count) where T = isbitstype(T) ? nothing : _ccall(:minijl_clear_memory, Nothing, v._memory, _place(v, from), count)
_require_elements(v) = isempty(v) ? throw(ArgumentError("array must be non-empty")) : nothing

@inline function push!(v::Vector{T}, x) where T
    element = convert(T, x)
    _grow_end!(v, 1)
    _store!(v._memory, _place(v, length(v)), element)
    v
end
push!(xs, a, b, rest...) = push!(push!(xs, a), b, rest...)
@inline function pop!(v::Vector)
    _require_elements(v)
    x = @inbounds v[end]
    _forget!(v, length(v), 1)
    v._length -= 1
    x
end
function pushfirst!(v::Vector{T}, x) where T
    element = convert(T, x)
    v._offset == 0 && _reallocate!(v, max(length(v), 4), 0)
    v._offset, v._length = v._offset - 1, v._length + 1
    setindex!(v, element, 1)
end
pushfirst!(xs, a, b, rest...) = pushfirst!(pushfirst!(xs, b, rest...), a)
function popfirst!(v::Vector)
    _require_elements(v)
    x = v[1]
    _forget!(v, 1, 1)
    v._offset, v._length = v._offset + 1, v._length - 1
    x
end
function resize!(v::Vector, n::Integer)
    n < 0 && throw(ArgumentError("new length must be ≥ 0"))
    n > length(v) ? _grow_end!(v, n - length(v)) : _forget!(v, n + 1, length(v) - n)
    v._length = n
    v
end
sizehint!(v::Vector, n::Integer) = (n - length(v) > _room(v) && _reallocate!(v, 0, n - length(v)); v)
push!(v::BitVector, x) = (push!(v._bytes, x); v)
pop!(v::BitVector) = pop!(v._bytes)
resize!(v::BitVector, n::Integer) = (resize!(v._bytes, n); v)
empty!(v::AbstractVector) = resize!(v, 0)
function append!(v::AbstractVector, xs)
    for x in (xs === v ? copy(v) : xs)
        push!(v, x)
    end
    v
end
append!(v::AbstractVector, xs, ys, rest...) = append!(append!(v, xs), ys, rest...)
prepend!(v::Vector, xs) = (foreach(x -> pushfirst!(v, x), reverse(collect(xs))); v)
function insert!(v::Vector{T}, i::Integer, x) where T
    element = convert(T, x)
    _is_index(i, length(v) + 1) || throw(BoundsError(v, i))
    _grow_end!(v, 1)
    setindex!(copyto!(v, i + 1, v, i, length(v) - i), element, i)
end
deleteat!(v::Vector, i::Integer) = (_check_index(v, i); deleteat!(v, i:i))
function deleteat!(v::Vector, r::AbstractUnitRange)
    _check_indices(v, r)
    isempty(r) ? v : resize!(copyto!(v, first(r), v, last(r) + 1), length(v) - length(r))
end
function deleteat!(v::Vector, selection::AbstractVector)
    indices = _selected(selection, length(v))
    _check_indices(v, indices)
    issorted(indices; lt=<=) || throw(ArgumentError("indices must be unique and sorted"))
    foreach(i -> deleteat!(v, i), reverse(indices))
    v
end
popat!(v::Vector, i::Integer) = (x = v[i]; deleteat!(v, i); x)
splice!(v::Vector, i::Integer) = popat!(v, i)

function reverse!(v::AbstractVector, low::Integer=1, high::Integer=length(v))
    while low < high
        v[low], v[high] = v[high], v[low]
        low, high = low + 1, high - 1
    end
    v
end
reverse(v::AbstractVector, limits::Integer...) = reverse!(copy(v), limits...)
circshift(v::AbstractVector, shift::Integer) = v[Int[mod1(i - shift, length(v)) for i in eachindex(v)]]
function repeat(v::AbstractVector, count::Integer)
    result = empty(v)
    foreach(_ -> append!(result, v), 1:count)
    result
end

_as_part(x) = (x,)
_as_part(v::AbstractVector) = v
_as_part(::AbstractMatrix) = _refuse("concatenating matrices")
function vcat(parts...)
    result = Vector{promote_type(map(part -> eltype(_as_part(part)), parts)...)}()
    foreach(part -> append!(result, _as_part(part)), parts)
    result
end

_same_elements(test, a, b) = size(a) == size(b) && all(i -> test(a[i], b[i]), eachindex(a))
==(a::AbstractArray, b::AbstractArray) = _same_elements(==, a, b)
isequal(a::AbstractArray, b::AbstractArray) = _same_elements(isequal, a, b)
function isless(a::AbstractVector, b::AbstractVector)
    for (x, y) in zip(a, b)
        isequal(x, y) || return isless(x, y)
    end
    length(a) < length(b)
end
function isapprox(a::AbstractArray, b::AbstractArray; atol=0, rtol=(atol > 0 ? 0.0 : sqrt(eps())))
    norm(xs) = sqrt(sum(abs2, xs; init=0.0))
    norm(a - b) <= max(atol, rtol * max(norm(a), norm(b)))
end

function _elementwise(f, a, b)
    size(a) == size(b) || throw(DimensionMismatch("a has size $(size(a)), b has size $(size(b)), mismatch at dim $(size(a, 1) == size(b, 1) ? 2 : 1)"))
    map(f, a, b)
end
+(a::AbstractArray, b::AbstractArray) = _elementwise(+, a, b)
-(a::AbstractArray, b::AbstractArray) = _elementwise(-, a, b)
+(a::AbstractRange, b::AbstractRange) = _refuse("adding ranges")
-(a::AbstractRange, b::AbstractRange) = _refuse("subtracting ranges")
-(xs::AbstractArray) = map(-, xs)
*(factor::Number, xs::AbstractArray) = map(x -> factor * x, xs)
*(xs::AbstractArray, factor::Number) = map(x -> x * factor, xs)
/(xs::AbstractArray, divisor::Number) = map(x -> x / divisor, xs)
function *(a::AbstractMatrix, b::Union{AbstractMatrix,AbstractVector})
    rows, inner = size(a)
    inner == size(b, 1) || throw(DimensionMismatch("incompatible dimensions for matrix multiplication"))
    result = zeros(promote_type(eltype(a), eltype(b), Int), rows, _tail(size(b))...)
    for j in 0:size(b, 2)-1, k in 1:inner, i in 1:rows
        result[i+j*rows] += a[i, k] * b[k+j*inner]
    end
    result
end
one(m::AbstractMatrix{T}) where T = T[i == j for i in axes(m, 1), j in axes(m, 2)]
^(m::AbstractMatrix, power::Integer) = power < 0 ? _refuse("a negative power of a matrix") : power_by_squaring(copy(m), power)
