# Characters, symbols, and UTF-8 strings that are indexed by byte.

# It has a copy of the text.
struct SubString{T} <: AbstractString
    _text::String
end
_part(text) = SubString{String}(text)
SubString(s::AbstractString, low::Integer=1, high::Integer=lastindex(s)) = _part(String(s)[low:high])

Char(c::Char) = c
Char(code::Integer) = 0 <= code <= 0x10ffff ? _convert(Char, code) : _refuse("characters outside Unicode")
codepoint(c::Char) = _convert(UInt32, c)
(::Type{T})(c::Char) where T<:_Machine = T(Int(codepoint(c)))
convert(::Type{T}, c::Char) where T<:_Machine = T(c)
convert(::Type{Char}, code::Integer) = Char(code)
==(a::Char, b::Char) = a === b
isless(a::Char, b::Char) = codepoint(a) < codepoint(b)
-(a::Char, b::Char) = Int(a) - Int(b)
+(c::Char, n::Integer) = Char(Int(c) + n)
+(n::Integer, c::Char) = c + n
-(c::Char, n::Integer) = Char(Int(c) - n)
length(::Char) = 1
iterate(c::Char, done::Bool=false) = done ? nothing : (c, true)

_has_class(c, bit) = isodd(_ccall(:minijl_char_class, Int, Int(c)) >> bit)
isletter(c::Char) = _has_class(c, 0)
isuppercase(c::Char) = _has_class(c, 1)
islowercase(c::Char) = _has_class(c, 2)
isspace(c::Char) = _has_class(c, 3)
iscntrl(c::Char) = _has_class(c, 4)
isdigit(c::Char) = '0' <= c <= '9'
isascii(c::Char) = Int(c) < 128
isascii(s::AbstractString) = all(isascii, s)
ispunct(c::Char) = isascii(c) ? c in "!\"#%&'()*,-./:;?@[\\]_{}" : _refuse("`ispunct` beyond ASCII")
uppercase(c::Char) = Char(_ccall(:minijl_change_case, Int, Int(c), 1))
lowercase(c::Char) = Char(_ccall(:minijl_change_case, Int, Int(c), 0))
ncodeunits(c::Char) = Int(c) < 0x80 ? 1 : Int(c) < 0x800 ? 2 : Int(c) < 0x10000 ? 3 : 4

String(s::String) = s
String(s::SubString) = s._text
String(name::Symbol) = _bytes_of(name, 0, _length(name))
String(chars::AbstractVector{Char}) = join(chars)
function String(bytes::Vector{UInt8})
    text = _ccall(:minijl_string_of_bytes, String, bytes._memory, bytes._offset, length(bytes))
    empty!(bytes)
    text
end
convert(::Type{String}, s::AbstractString) = String(s)
_bytes_of(s, offset, count) = _ccall(:minijl_substring, String, s, offset, count)
isless(a::Symbol, b::Symbol) = String(a) < String(b)

ncodeunits(s::AbstractString) = _length(String(s))
sizeof(s::AbstractString) = ncodeunits(s)
codeunit(s::AbstractString, i::Integer) = _is_index(i, ncodeunits(s)) ? _byte(String(s), i - 1) : throw(BoundsError(s, i))
codeunits(s::AbstractString) = UInt8[codeunit(s, i) for i in 1:ncodeunits(s)]
Vector{UInt8}(s::String) = codeunits(s)
_continues(s, i) = _byte(String(s), i - 1) & 0xc0 == 0x80
isvalid(s::AbstractString, i::Integer) = _is_index(i, ncodeunits(s)) && !_continues(s, i)
eltype(::Type{<:AbstractString}) = Char
isempty(s::AbstractString) = ncodeunits(s) == 0
length(s::AbstractString) = count(i -> !_continues(s, i), 1:ncodeunits(s))
firstindex(::AbstractString) = 1
lastindex(s::AbstractString) = prevind(s, ncodeunits(s) + 1)
keys(s::AbstractString) = Int[i for i in 1:ncodeunits(s) if !_continues(s, i)]
one(::Union{String,Type{String}}) = ""

function nextind(s::AbstractString, i::Integer)
    i += 1
    while _is_index(i, ncodeunits(s)) && _continues(s, i)
        i += 1
    end
    i
end
function prevind(s::AbstractString, i::Integer)
    i -= 1
    while _is_index(i, ncodeunits(s)) && _continues(s, i)
        i -= 1
    end
    i
end

@inline function iterate(s::AbstractString, i::Int=1)
    _is_index(i, ncodeunits(s)) || return nothing
    lead = _byte(String(s), i - 1)
    lead < 0x80 ? (_convert(Char, lead), i + 1) : _decode(String(s), i)
end
function _decode(s, i)
    next = nextind(s, i)
    next - i == leading_zeros(~codeunit(s, i)) || _refuse("text that is not UTF-8")
    code = Int(codeunit(s, i)) & (0x7f >> (next - i))
    for j in i+1:next-1
        code = code << 6 | codeunit(s, j) & 0x3f
    end
    (Char(code), next)
end

_check_start(s, i) = !_is_index(i, ncodeunits(s)) ? throw(BoundsError(s, i)) : _continues(s, i) ? throw(StringIndexError(s, i)) : nothing
@inline getindex(s::AbstractString, i::Integer) = (_check_start(s, i); _unless_nothing(iterate(s, Int(i)))[1])
function getindex(s::String, r::AbstractUnitRange)
    isempty(r) && return ""
    _are_indices(r, ncodeunits(s)) || throw(BoundsError(s, r))
    _check_start(s, first(r))
    _check_start(s, last(r))
    _bytes_of(s, first(r) - 1, nextind(s, last(r)) - first(r))
end
getindex(s::SubString, r::AbstractUnitRange) = _part(String(s)[r])
getindex(s::AbstractString, indices::AbstractVector) = join(s[i] for i in indices)
first(s::AbstractString, n::Integer) = join(_Take(s, n))
last(s::AbstractString, n::Integer) = join(last(collect(s), n))

cmp(a::AbstractString, b::AbstractString) = _ccall(:minijl_compare_strings, Int, String(a), String(b))
==(a::AbstractString, b::AbstractString) = cmp(a, b) == 0
isless(a::AbstractString, b::AbstractString) = cmp(a, b) < 0

const _Text = Union{AbstractString,Char}
*(a::_Text, b::_Text) = _ccall(:minijl_concatenate, String, string(a), string(b))
^(s::_Text, count::Integer) = repeat(s, count)
repeat(s::_Text, count::Integer) = count < 0 ? throw(ArgumentError("can't repeat a string $count times")) : join(s for _ in 1:count)
reverse(s::AbstractString) = join(reverse!(collect(s)))
map(f, s::AbstractString) = join(Generator(f, s))
filter(keeps, s::AbstractString) = join(_Filter(keeps, s))
uppercase(s::AbstractString) = map(uppercase, s)
lowercase(s::AbstractString) = map(lowercase, s)
uppercasefirst(s::AbstractString) = isempty(s) ? "" : uppercase(s[1]) * s[nextind(s, 1):end]
function titlecase(s::AbstractString)
    chars = collect(s)
    join(i > 1 && isletter(chars[i-1]) ? lowercase(chars[i]) : uppercase(chars[i]) for i in eachindex(chars))
end
lowercasefirst(s::AbstractString) = isempty(s) ? "" : lowercase(s[1]) * s[nextind(s, 1):end]
_padding(text, width, fill) = first(repeat(fill, max(0, width - length(text))), max(0, width - length(text)))
lpad(x, width::Integer, fill::_Text=' ') = (text = string(x); _padding(text, width, fill) * text)
rpad(x, width::Integer, fill::_Text=' ') = (text = string(x); text * _padding(text, width, fill))

# The bytes that a pattern takes at byte `i`, or -1.
_match(s, i, pattern::AbstractString) = i + ncodeunits(pattern) - 1 <= ncodeunits(s) && all(j -> codeunit(s, i + j - 1) == codeunit(pattern, j), 1:ncodeunits(pattern)) ? ncodeunits(pattern) : -1
_match(s, i, test::Function) = isvalid(s, i) && test(s[i]) ? ncodeunits(s[i]) : -1
_match(s, i, chars::Union{Char,AbstractVector{Char},Tuple}) = _match(s, i, in(chars))
_search(s, pattern, indices) = _find(i -> _match(s, i, pattern) >= 0, 1:ncodeunits(s)+1, indices)
_as_range(i, s, pattern) = i === nothing ? nothing : i:prevind(s, i + ncodeunits(pattern))

startswith(s::AbstractString, pattern) = _match(s, 1, pattern) >= 0
endswith(s::AbstractString, suffix::_Text) = ncodeunits(suffix) <= ncodeunits(s) && _match(s, ncodeunits(s) - ncodeunits(suffix) + 1, suffix) >= 0
occursin(pattern::_Text, s::AbstractString) = _search(s, pattern, 1:ncodeunits(s)+1) !== nothing
contains(s::AbstractString, pattern::_Text) = occursin(pattern, s)
in(::AbstractString, ::AbstractString) = error("use occursin(needle, haystack) for string containment")
findfirst(c::Char, s::AbstractString) = findfirst(==(c), s)
findlast(c::Char, s::AbstractString) = findlast(==(c), s)
findfirst(pattern::AbstractString, s::AbstractString) = _as_range(_search(s, pattern, 1:ncodeunits(s)+1), s, pattern)
findlast(pattern::AbstractString, s::AbstractString) = _as_range(_search(s, pattern, ncodeunits(s)+1:-1:1), s, pattern)
count(pattern::_Text, s::AbstractString) = length(split(s, pattern)) - 1

split(s::AbstractString) = split(s, isspace; keepempty=false)
function split(s::AbstractString, separator; limit::Integer=0, keepempty::Bool=true)
    separator == "" && return SubString{String}[_part(string(c)) for c in s]
    parts, start, i = SubString{String}[], 1, 1
    while i <= ncodeunits(s) && length(parts) != limit - 1
        width = _match(s, i, separator)
        width > 0 && (keepempty || i > start) && push!(parts, _part(_bytes_of(String(s), start - 1, i - start)))
        i += max(width, 1)
        width > 0 && (start = i)
    end
    keepempty || start <= ncodeunits(s) ? push!(parts, SubString(s, start)) : parts
end

function replace(s::AbstractString, rules::Pair...)
    io, i = IOBuffer(), 1
    while i <= ncodeunits(s)
        start = i
        index = findfirst(rule -> _match(s, start, rule.first) > 0, rules)
        print(io, index === nothing ? s[i] : rules[index].second isa Function ? _refuse("replacing by a function") : rules[index].second)
        i = index === nothing ? nextind(s, i) : i + _match(s, i, rules[index].first)
    end
    String(take!(io))
end

lstrip(test::Function, s::AbstractString) = SubString(s, something(findfirst(!test, s), ncodeunits(s) + 1))
rstrip(test::Function, s::AbstractString) = SubString(s, 1, something(findlast(!test, s), 0))
strip(test::Function, s::AbstractString) = lstrip(test, rstrip(test, s))
_stripped(chars) = chars === nothing ? isspace : in(chars)
lstrip(s::AbstractString, chars=nothing) = lstrip(_stripped(chars), s)
rstrip(s::AbstractString, chars=nothing) = rstrip(_stripped(chars), s)
strip(s::AbstractString, chars=nothing) = strip(_stripped(chars), s)
chop(s::AbstractString) = SubString(s, 1, prevind(s, lastindex(s)))
chomp(s::AbstractString) = endswith(s, '\n') ? chop(s) : SubString(s)

_digit_value(c) = isdigit(c) ? c - '0' : 'a' <= lowercase(c) <= 'z' ? lowercase(c) - 'a' + 10 : 99

# The number, or the exception to throw.
function _parsed(::Type{T}, s, base) where T<:_Bits
    text = String(strip(s))
    isempty(text) && return ArgumentError("input string is empty or only contains whitespace")
    sign = T <: Signed && startswith(text, '-') ? -1 : 1
    digits = T <: Signed && startswith(text, ('-', '+')) ? text[2:end] : text
    isempty(digits) && return ArgumentError("premature end of integer: $(repr(s))")
    result = zero(T)
    for c in digits
        digit = _digit_value(c)
        isspace(c) && return ArgumentError("extra characters after whitespace in $(repr(s))")
        digit < base || return ArgumentError("invalid base $base digit $(repr(c)) in $(repr(s))")
        fits = sign > 0 ? result <= div(typemax(T) - digit, base) : result >= div(typemin(T) + digit, base)
        fits || return OverflowError("overflow parsing $(repr(s))")
        result = (result * base + sign * digit) % T
    end
    result
end
_parsed(::Type{Float64}, s, base) = _ccall(:minijl_is_float, Bool, String(s)) ? _ccall(:minijl_parse_float, Float64, String(s)) : ArgumentError("cannot parse $(repr(s)) as Float64")
_parsed(::Type{Bool}, s, base) = strip(s) in ("true", "1") ? true : strip(s) in ("false", "0") ? false : ArgumentError("invalid Bool representation: $(repr(s))")
parse(T::Type, s::AbstractString; base::Integer=10) = (result = _parsed(T, s, base); result isa Exception ? throw(result) : result)
tryparse(T::Type, s::AbstractString; base::Integer=10) = (result = _parsed(T, s, base); result isa Exception ? nothing : result)
function parse(::Type{T}, c::Char; base::Integer=10) where T<:Integer
    digit = _digit_value(c)
    digit < base ? T(digit) : throw(ArgumentError(digit == 99 ? "invalid digit: $(repr(c))" : "invalid base $base digit $(repr(c))"))
end
