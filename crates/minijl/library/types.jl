# The types that several files share. The compiler itself declares the numbers, `String`, `Tuple` and `_Memory`.

const Int = Int64
const UInt = UInt64
const DataType = Type
const _Signed = Union{Int64,Int32,Int16,Int8}
const _Unsigned = Union{UInt64,UInt32,UInt16,UInt8}
const _Bits = Union{_Signed,_Unsigned}
const _Machine = Union{_Bits,Float64}

abstract type Exception end
abstract type IO end
abstract type AbstractArray{T,N} end
abstract type AbstractVector{T} <: AbstractArray{T,1} end
abstract type AbstractMatrix{T} <: AbstractArray{T,2} end
abstract type AbstractRange{T} <: AbstractVector{T} end
abstract type AbstractUnitRange{T} <: AbstractRange{T} end

struct UndefInitializer end
const undef = UndefInitializer()

# Stands for a keyword that was not given.
struct _Absent end
const _absent = _Absent()

# The elements start `_offset` into the memory, so that both ends can grow.
mutable struct Vector{T} <: AbstractVector{T}
    _memory::_Memory{T}
    _offset::Int
    _length::Int
    function Vector{T}(::UndefInitializer, n::Integer) where T
        n < 0 && _bad_size()
        new{T}(_new_memory(T, Int(n)), 0, n)
    end
end

mutable struct Matrix{T} <: AbstractMatrix{T}
    _memory::_Memory{T}
    _rows::Int
    _columns::Int
    function Matrix{T}(::UndefInitializer, rows::Integer, columns::Integer) where T
        (rows < 0 || columns < 0 || (rows > 0 && columns > typemax(Int) ÷ rows)) && _bad_size()
        new{T}(_new_memory(T, Int(rows * columns)), rows, columns)
    end
end

const Array = Union{Vector,Matrix}

struct Pair{A,B}
    first::A
    second::B
end

mutable struct Ref{T}
    x::T
end

struct Irrational{N} <: Real end
const pi = Irrational{1}()
const π = pi
const ℯ = Irrational{2}()

struct _Stream{N} <: IO end
const stdout = _Stream{1}()
const stderr = _Stream{2}()
