# Output. `print` gives text as it is, and `show` as Julia would read it.

mutable struct IOBuffer <: IO
    _bytes::Vector{UInt8}
    # The mutable objects that are being shown, outermost first, and 0 for each other struct.
    _open::Union{Nothing,Vector{Int}}
    IOBuffer() = new(sizehint!(UInt8[], 24), nothing)
end

write(::_Stream{N}, s::String) where N = (_ccall(:minijl_write, Nothing, N, s); ncodeunits(s))
@noinline function write(io::IOBuffer, s::String)
    bytes = io._bytes
    _grow_end!(bytes, ncodeunits(s))
    _ccall(:minijl_append_string, Nothing, bytes._memory, _place(bytes, length(bytes) - ncodeunits(s) + 1), s)
    ncodeunits(s)
end
write(io::IO, text::Union{SubString,Char}) = write(io, string(text))
write(io::IO, byte::UInt8) = write(io, String([byte]))
write(io::IO, a, b, rest...) = write(io, a) + write(io, b, rest...)
flush(::IO) = _ccall(:minijl_flush, Nothing)
function take!(io::IOBuffer)
    bytes, io._bytes = io._bytes, UInt8[]
    bytes
end
function sprint(f, args...)
    io = IOBuffer()
    f(io, args...)
    String(io._bytes)
end

print(xs...) = print(stdout, xs...)
print(io::IO) = nothing
print(io::IO, x) = show(io, x)
print(io::IO, x, y, rest...) = (print(io, x); print(io, y, rest...))
print(io::IO, s::Union{AbstractString,Symbol}) = (write(io, String(s)); nothing)
print(io::IO, x::Union{_Unsigned,Char}) = print(io, string(x))
println(xs...) = println(stdout, xs...)
println(io::IO, xs...) = (print(io, xs...); print(io, "\n"))
show(x) = show(stdout, x)
display(x::Union{_Machine,Bool,String,Symbol,Nothing,Tuple,Type}) = println(repr(x))
repr(x) = sprint(show, x)
_show_named(name, x) = (println(name, " = ", repr(x)); x)

@noinline string(xs...) = sprint(print, xs...)
string(s::String) = s
string(x::Float64) = _ccall(:minijl_format_float, String, x)
function string(c::Char)
    count, code = ncodeunits(c), Int(c)
    bytes = UInt8[0x80 | (code >> 6(count - i)) & 0x3f for i in 1:count]
    bytes[1] = count == 1 ? code : (0xf00 >> count) & 0xff | code >> 6(count - 1)
    String(bytes)
end
string(n::_Signed) = _ccall(:minijl_format_integer, String, Int(n))
string(n::_Unsigned) = _in_base(n, 10, 1)
string(n::Integer; base::Integer=10, pad::Integer=1) = n isa _Bits ? _in_base(n, base, pad) : sprint(print, n)
function _in_base(n, base, pad)
    bytes = UInt8[abs(digit) + (abs(digit) < 10 ? 48 : 87) for digit in digits(n; base, pad)]
    String(reverse!(n < 0 ? push!(bytes, UInt8('-')) : bytes))
end
bitstring(x::_Bits) = _in_base(unsigned(x), 2, 8sizeof(x))

function join(io::IO, xs, separator="", last=separator)
    items, count = last === separator ? xs : collect(xs), 0
    for x in items
        (count += 1) > 1 && print(io, last !== separator && count == length(items) ? last : separator)
        print(io, x)
    end
end
join(xs, separator="", last=separator) = sprint(join, xs, separator, last)

_padded(width, x) = width < 0 ? rpad(x, -width) : lpad(x, width)
_printf_integer(format, x) = _ccall(:minijl_printf_integer, String, format, x isa Integer ? x % Int : round(Int, x))
_printf_float(format, width, x) = isfinite(x) ? _ccall(:minijl_printf_float, String, format, float(x)) : _padded(width, x)

show(io::IO, x::Union{_Signed,Float64}) = print(io, string(x isa Float64 ? x : Int(x)))
show(io::IO, x::_Unsigned) = print(io, "0x", _in_base(x, 16, 2sizeof(x)))
show(io::IO, x::Bool) = print(io, x ? "true" : "false")
show(io::IO, ::Nothing) = print(io, "nothing")
show(io::IO, x::Irrational) = print(io, x === pi ? "π" : "ℯ")
show(io::IO, name::Symbol) = print(io, ":", name)
show(io::IO, T::Type) = print(io, _reflect(:text, T))
show(io::IO, f::Function) = isconcretetype(typeof(f)) && supertype(typeof(f)) === Function ? print(io, nameof(f)) : _refuse("printing a closure")
show(io::IO, c::Char) = print(io, "'", _escaped(c, "'\\"), "'")
show(io::IO, s::AbstractString) = print(io, "\"", join(_escaped(c, "\"\\\$") for c in s), "\"")
show(io::IO, r::UnitRange) = print(io, repr(first(r)), ":", repr(last(r)))
show(io::IO, r::OneTo) = print(io, "Base.OneTo(", r.stop, ")")
show(io::IO, r::AbstractRange) = print(io, repr(first(r)), ":", repr(step(r)), ":", repr(last(r)))
show(io::IO, r::Ref{T}) where T = print(io, "Base.RefValue{", T, "}(", repr(r[]), ")")
show(io::IO, xs::Union{AbstractArray,Tuple,NamedTuple,Pair}) = _show_as(io, xs, Any)
show(io::IO, x::Union{Generator,Enumerate,Zip,IO,MethodError,TypeError,UndefVarError,FieldError}) = _refuse("printing a `$(nameof(typeof(x)))`")

function _escaped(c, specials)
    c in specials && return "\\" * c
    iscntrl(c) || return string(c)
    index = findfirst(c, "\0\a\b\t\n\v\f\r\e")
    index === nothing ? (isascii(c) ? "\\x" : "\\u") * _in_base(Int(c), 16, 2) : "\\" * "0abtnvfre"[index]
end

# Shows what is inside `x`, unless that is already being shown.
_nested(contents, io::IO, x, before, after) = print(io, sprint(_nested_in_buffer, contents, x, before, after))
_nested(contents, io::IOBuffer, x, before, after) = _nested_in_buffer(io, contents, x, before, after)
function _nested_in_buffer(io, contents, x, before, after)
    io._open === nothing && (io._open = Int[])
    open, address = io._open::Vector{Int}, ismutable(x) ? _address(x) : 0
    place = address == 0 ? nothing : findlast(==(address), open)
    print(io, before)
    if place === nothing
        push!(open, address)
        contents(io)
        pop!(open)
    else
        print(io, "#= circular reference @-", length(open) - place + 1, " =#")
    end
    print(io, after)
end

function show(io::IO, x)
    _nested(io, x, _reflect(:text, typeof(x)) * "(", ")") do io
        for i in 1:nfields(x)
            i > 1 && print(io, ", ")
            isdefined(x, i) ? show(io, getfield(x, i)) : print(io, "#undef")
        end
    end
end

# Whether the values of a type say what it is.
_is_implicit(::Type{T}) where T = T === Int || T === Float64 || T === Char || T === String || T === Symbol || _reflect(:is_singleton, T)
_is_implicit(::Type{T}) where T<:Union{Array,Tuple,NamedTuple,Pair} = isconcretetype(T) && _are_implicit(_reflect(:parameters, T)...)
_are_implicit() = true
_are_implicit(T, rest...) = _is_implicit(T) && _are_implicit(rest...)

# Shows `x` where the reader has been told that it is a `Known`.
_show_element(io, x, Known) = show(io, x)
_show_element(io, x::Bool, ::Type{Bool}) = show(io, Int(x))
_show_element(io, xs::Union{_Indexed,Tuple,NamedTuple,Pair}, Known) = _show_as(io, xs, Known)

_show_fields(io, names, ::Tuple{}, known) = nothing
function _show_fields(io, names, values, known)
    names isa Tuple{} || print(io, names[1], " = ")
    _show_element(io, values[1], known isa Tuple{} ? Any : known[1])
    length(values) > 1 && print(io, ", ")
    _show_fields(io, names isa Tuple{} ? () : _tail(names), _tail(values), known isa Tuple{} ? () : _tail(known))
end
function _show_as(io, t::Union{Tuple,NamedTuple}, Known)
    print(io, "(")
    _show_fields(io, t isa Tuple ? () : keys(t), values(t), Known <: Union{Tuple,NamedTuple} ? _reflect(:parameters, Known) : ())
    print(io, length(t) == 1 ? ",)" : ")")
end

function _show_as(io, p::Pair{A,B}, Known) where {A,B}
    is_plain = Known === typeof(p) || (isconcretetype(A) && isconcretetype(B))
    is_plain || return print(io, typeof(p), "(", repr(p.first), ", ", repr(p.second), ")")
    side(x, T) = x isa Pair ? print(io, "(", x, ")") : _show_element(io, x, Known === typeof(p) ? T : Any)
    side(p.first, A)
    print(io, " => ")
    side(p.second, B)
end

function _show_as(io, xs::AbstractArray{T}, Known) where T
    is_known = Known <: AbstractArray && eltype(Known) === T && T !== Any
    isempty(xs) && xs isa AbstractMatrix && return print(io, typeof(xs), "(undef, ", size(xs, 1), ", ", size(xs, 2), ")")
    is_known |= Known === typeof(xs)
    is_implicit = !is_known && _is_implicit(T) && !isempty(xs)
    prefix = is_known || is_implicit ? "" : _reflect(:text, T)
    _nested(io, xs, prefix * "[", xs isa AbstractMatrix && size(xs, 2) == 1 ? ";;]" : "]") do io
        for row in 1:size(xs, 1), column in 1:size(xs, 2)
            print(io, column > 1 ? " " : row == 1 ? "" : xs isa AbstractMatrix ? "; " : ", ")
            i = row + (column - 1) * size(xs, 1)
            isassigned(xs, i) ? _show_element(io, xs[i], is_implicit ? Any : T) : print(io, "#undef")
        end
    end
end

summary(x) = string(typeof(x))
summary(v::AbstractVector) = "$(length(v))-element $(typeof(v))"
summary(m::AbstractMatrix) = "$(size(m, 1))×$(size(m, 2)) $(typeof(m))"
summary(s::String) = isempty(s) ? "empty String" : "$(ncodeunits(s))-codeunit String"
