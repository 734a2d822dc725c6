# Integers, `Bool`, and what all numbers share.

promote_rule(::Type{T}, ::Type{Bool}) where T<:Number = T <: Irrational ? Float64 : T
promote_rule(::Type{UInt64}, ::Type{<:_Bits}) = UInt64
promote_rule(::Type{Int64}, ::Type{<:Union{UInt32,Int32,UInt16,Int16,UInt8,Int8}}) = Int64
promote_rule(::Type{UInt32}, ::Type{<:Union{Int32,UInt16,Int16,UInt8,Int8}}) = UInt32
promote_rule(::Type{Int32}, ::Type{<:Union{UInt16,Int16,UInt8,Int8}}) = Int32
promote_rule(::Type{UInt16}, ::Type{<:Union{Int16,UInt8,Int8}}) = UInt16
promote_rule(::Type{Int16}, ::Type{<:Union{UInt8,Int8}}) = Int16
promote_rule(::Type{UInt8}, ::Type{Int8}) = UInt8

# The operands in one type, for which `f` must have another method than the one that called this.
@inline function _promoted(f, a, b)
    x, y = promote(a, b)
    typeof(x) === typeof(a) && typeof(y) === typeof(b) && _not_promoted(f, typeof(a), typeof(b))
    f(x, y)
end
_not_promoted(f, A, B) = A === B ? error(f, " not defined for ", A) : error("promotion of types $A and $B failed to change any arguments")

+(a::Number, b::Number) = _promoted(+, a, b)
-(a::Number, b::Number) = _promoted(-, a, b)
*(a::Number, b::Number) = _promoted(*, a, b)
/(a::Number, b::Number) = _promoted(/, a, b)
^(a::Number, b::Number) = _promoted(^, a, b)
==(a::Number, b::Number) = typeof(a) === typeof(b) ? a === b : _promoted(==, a, b)
<(a::Real, b::Real) = _promoted(<, a, b)
<=(a::Real, b::Real) = _promoted(<=, a, b)
div(a::Real, b::Real) = _promoted(div, a, b)
rem(a::Real, b::Real) = _promoted(rem, a, b)
mod(a::Real, b::Real) = _promoted(mod, a, b)
fld(a::Real, b::Real) = _promoted(fld, a, b)
cld(a::Real, b::Real) = _promoted(cld, a, b)
min(a::Real, b::Real) = typeof(a) === typeof(b) ? (b < a ? b : a) : _promoted(min, a, b)
max(a::Real, b::Real) = typeof(a) === typeof(b) ? (b < a ? a : b) : _promoted(max, a, b)
(&)(a::Integer, b::Integer) = _promoted(&, a, b)
|(a::Integer, b::Integer) = _promoted(|, a, b)
xor(a::Integer, b::Integer) = _promoted(xor, a, b)
isless(a::Real, b::Real) = a < b
const ÷ = div
const % = rem
const ⊻ = xor

+(x::Number) = x
*(x::Number) = x
min(x::Real) = x
max(x::Real) = x
zero(x::Number) = zero(typeof(x))
one(x::Number) = one(typeof(x))
@inline zero(::Type{T}) where T<:Number = convert(T, 0)
@inline one(::Type{T}) where T<:Number = convert(T, 1)
oneunit(x) = one(x)
iszero(x) = x == zero(x)
isone(x) = x == one(x)
inv(x::Number) = one(x) / x
@inline abs(x::Real) = x < 0 ? -x : x
abs2(x::Real) = x * x
signbit(x::Real) = x < 0
sign(x::Real) = x < 0 ? -one(x) : x > 0 ? one(x) : x
flipsign(x::Real, y::Real) = signbit(y) ? -x : x
copysign(x::Real, y::Real) = signbit(x) != signbit(y) ? -x : x
muladd(a, b, c) = a * b + c
@inline divrem(a, b) = (div(a, b), rem(a, b))
@inline fldmod(a, b) = (fld(a, b), mod(a, b))
real(x::Real) = x
copy(x::Number) = x
length(::Number) = 1
getindex(x::_Machine, i::Integer=1) = i == 1 ? x : throw(BoundsError(x, i))
iterate(x::Number, done::Bool=false) = done ? nothing : (x, true)
eltype(::Type{T}) where T<:Number = T

@inline function clamp(x, low, high)
    T = promote_type(typeof(x), typeof(low), typeof(high))
    x > high ? convert(T, high) : x < low ? convert(T, low) : convert(T, x)
end
@inline function mod1(a::Real, b::Real)
    m = mod(a, b)
    m == 0 ? oftype(m, b) : m
end

+(a::T, b::T) where T<:_Bits = _primitive(:add, a, b)
-(a::T, b::T) where T<:_Bits = _primitive(:sub, a, b)
*(a::T, b::T) where T<:_Bits = _primitive(:mul, a, b)
-(x::_Machine) = _primitive(:neg, x)
==(a::T, b::T) where T<:Union{_Machine,Bool} = _primitive(:eq, a, b)
<(a::T, b::T) where T<:Union{_Machine,Bool} = _primitive(:lt, a, b)
<=(a::T, b::T) where T<:Union{_Machine,Bool} = _primitive(:le, a, b)
(&)(a::T, b::T) where T<:_Bits = _primitive(:and, a, b)
|(a::T, b::T) where T<:_Bits = _primitive(:or, a, b)
xor(a::T, b::T) where T<:_Bits = _primitive(:xor, a, b)
~(x::_Bits) = xor(x, -1 % typeof(x))

# Mixed widths wrap, and never throw.
@inline function _wrapped(f, a, b)
    T = promote_type(typeof(a), typeof(b))
    f(a % T, b % T)
end
+(a::_Bits, b::_Bits) = _wrapped(+, a, b)
-(a::_Bits, b::_Bits) = _wrapped(-, a, b)
*(a::_Bits, b::_Bits) = _wrapped(*, a, b)
(&)(a::_Bits, b::_Bits) = _wrapped(&, a, b)
|(a::_Bits, b::_Bits) = _wrapped(|, a, b)
xor(a::_Bits, b::_Bits) = _wrapped(xor, a, b)
==(a::_Signed, b::_Unsigned) = (a >= 0) & (a % UInt64 == b % UInt64)
==(a::_Unsigned, b::_Signed) = b == a
<(a::_Signed, b::_Unsigned) = (a < 0) | (a % UInt64 < b % UInt64)
<(a::_Unsigned, b::_Signed) = (b >= 0) & (a % UInt64 < b % UInt64)
<=(a::_Signed, b::_Unsigned) = !(b < a)
<=(a::_Unsigned, b::_Signed) = !(b < a)

!(x::Bool) = _primitive(:xor, x, true)
~(x::Bool) = !x
(&)(a::Bool, b::Bool) = _primitive(:and, a, b)
|(a::Bool, b::Bool) = _primitive(:or, a, b)
xor(a::Bool, b::Bool) = _primitive(:xor, a, b)
+(a::Bool, b::Bool) = Int(a) + Int(b)
-(a::Bool, b::Bool) = Int(a) - Int(b)
*(a::Bool, b::Bool) = a & b
+(x::Bool) = Int(x)
-(x::Bool) = -Int(x)
abs(x::Bool) = x
Bool(x::Real) = x == 0 ? false : x == 1 ? true : throw(InexactError(:Bool, Bool, x))

sizeof(::Type{<:Union{Int64,UInt64,Float64}}) = 8
sizeof(::Type{<:Union{Int32,UInt32,Char}}) = 4
sizeof(::Type{<:Union{Int16,UInt16}}) = 2
sizeof(::Type{<:Union{Int8,UInt8,Bool}}) = 1
sizeof(x::Union{_Machine,Bool,Char}) = sizeof(typeof(x))
typemax(::Type{T}) where T<:_Signed = _primitive(:lshr, -1 % T, 1 % T)
typemax(::Type{T}) where T<:_Unsigned = -1 % T
typemin(::Type{T}) where T<:_Bits = ~typemax(T)
typemax(x::Real) = typemax(typeof(x))
typemin(x::Real) = typemin(typeof(x))
unsigned(::Type{T}) where T<:_Bits = T === Int64 ? UInt64 : T === Int32 ? UInt32 : T === Int16 ? UInt16 : T === Int8 ? UInt8 : T
signed(::Type{T}) where T<:_Bits = T === UInt64 ? Int64 : T === UInt32 ? Int32 : T === UInt16 ? Int16 : T === UInt8 ? Int8 : T
unsigned(x::_Bits) = x % unsigned(typeof(x))
signed(x::_Bits) = x % signed(typeof(x))

rem(x::Union{_Bits,Bool}, ::Type{T}) where T<:_Bits = _convert(T, x)
(::Type{T})(x::Bool) where T<:_Bits = x % T
@inline function (::Type{T})(x::_Bits) where T<:_Bits
    x isa T && return x % T
    result = x % T
    (result % typeof(x) == x) & ((result < 0 % T) == (x < 0 % typeof(x))) ? result : _does_not_fit(T, x)
end
function _does_not_fit(T, x)
    sizeof(T) < sizeof(x) && throw(InexactError(:trunc, T, x))
    throw(InexactError(sizeof(T) == sizeof(x) ? :convert : :check_sign_bit, T, x))
end
(::Type{T})(x::Real) where T<:Union{Integer,Signed} = T === Integer || T === Signed ? (x isa T ? x : Int(x)) : _cannot_convert(T, x)

@inline div(a::T, b::T) where T<:_Unsigned = b == 0 ? throw(DivideError()) : _primitive(:div, a, b)
@inline rem(a::T, b::T) where T<:_Unsigned = b == 0 ? throw(DivideError()) : _primitive(:rem, a, b)
@inline div(a::T, b::T) where T<:_Signed = (b == 0) | ((b == -1) & (a == typemin(T))) ? throw(DivideError()) : _primitive(:div, a, b)
@inline rem(a::T, b::T) where T<:_Signed = b == 0 ? throw(DivideError()) : b == -1 ? zero(T) : _primitive(:rem, a, b)
@inline function mod(a::T, b::T) where T<:_Bits
    r = rem(a, b)
    (r != 0) & ((r < 0) != (b < 0)) ? r + b : r
end
@inline fld(a::T, b::T) where T<:_Bits = div(a, b) - ((rem(a, b) != 0) & ((a < 0) != (b < 0))) % T
@inline cld(a::T, b::T) where T<:_Bits = div(a, b) + ((rem(a, b) != 0) & ((a < 0) == (b < 0))) % T
@inline div(a::_Unsigned, b::_Signed) = flipsign(div(a, unsigned(abs(b))), b)
div(a::_Signed, b::_Unsigned) = flipsign(signed(div(unsigned(abs(a)), b)), a)
@inline rem(a::_Unsigned, b::_Signed) = rem(a, unsigned(abs(b)))
rem(a::_Signed, b::_Unsigned) = flipsign(signed(rem(unsigned(abs(a)), b)), a)
@inline function mod(a::_Unsigned, b::_Signed)
    r = signed(rem(a, b))
    (r != 0) & (b < 0) ? r + b : r + zero(b)
end
function mod(a::_Signed, b::_Unsigned)
    r = rem(a, b)
    r < 0 ? b + r : unsigned(r)
end
/(a::Integer, b::Integer) = float(a) / float(b)

_width(x) = _primitive(:mul, 8, sizeof(x))
@inline _shift_left(x, n) = n % UInt64 < _width(x) % UInt64 ? _primitive(:shl, x, n % typeof(x)) : zero(x)
@inline _shift_right(x::_Unsigned, n) = n % UInt64 < _width(x) % UInt64 ? _primitive(:shr, x, n % typeof(x)) : zero(x)
@inline _shift_right(x::_Signed, n) = _primitive(:shr, x, min(n % UInt64, (_width(x) - 1) % UInt64) % typeof(x))
@inline <<(x::_Bits, n::Integer) = n >= 0 ? _shift_left(x, n) : _shift_right(x, -n)
@inline >>(x::_Bits, n::Integer) = n >= 0 ? _shift_right(x, n) : _shift_left(x, -n)
@inline >>>(x::_Bits, n::Integer) = (unsigned(x) >> n) % typeof(x)
<<(x::Bool, n::Integer) = Int(x) << n
count_ones(x::_Bits) = _intrinsic(:ctpop, x) % Int
count_zeros(x::_Bits) = count_ones(~x)
leading_zeros(x::_Bits) = _intrinsic(:ctlz, x, false) % Int
trailing_zeros(x::_Bits) = _intrinsic(:cttz, x, false) % Int
ispow2(x::Integer) = x > 0 && count_ones(x) == 1

@inline iseven(x::Real) = rem(x, 2) == 0
@inline isodd(x::Real) = abs(rem(x, 2)) == 1
isinteger(::Integer) = true
isnan(::Real) = false
isinf(::Real) = false
isfinite(::Real) = true

# `power` is a literal. A `^` of the program's own takes its place.
@inline _literal_power(f, x, power) = f(x, power)
@inline _literal_power(::typeof(^), x::_Machine, power) = power == 0 ? one(x) : power == 1 ? x : power == 2 ? x * x : x * x * x
_negative_literal_power(f, x, power) = f(inv(x), -power)
@inline _negative_literal_power(::typeof(^), x::_Machine, power) = power == -1 ? inv(x) : float(x)^power

function power_by_squaring(x, power::Integer)
    power == 0 && return one(x)
    if power < 0
        isone(x) && return x
        isone(-x) && return iseven(power) ? one(x) : x
        _negative_power(x, power)
    end
    while iseven(power)
        x *= x
        power >>= 1
    end
    result = x
    while (power >>= 1) > 0
        x *= x
        isodd(power) && (result *= x)
    end
    result
end
^(x::Number, power::Integer) = power_by_squaring(x, power)
_negative_power(x, p) = throw(DomainError(p, "Cannot raise an integer x to a negative power $p.\nMake x or $p a float by adding a zero decimal (e.g., 2.0^$p or 2^$(float(p)) instead of 2^$p) or write 1/x^$(-p), float(x)^$p, x^float($p) or (x//1)^$p."))

function gcd(a::Integer, b::Integer)
    a, b = promote(a, b)
    while b != 0
        a, b = b, rem(a, b)
    end
    abs(a)
end
lcm(a::Integer, b::Integer) = a == 0 || b == 0 ? zero(a * b) : abs(checked_mul(a, div(b, gcd(a, b))))
gcd(a::Integer, b::Integer, c::Integer, rest...) = gcd(gcd(a, b), c, rest...)
lcm(a::Integer, b::Integer, c::Integer, rest...) = lcm(lcm(a, b), c, rest...)
gcd(xs::AbstractVector) = foldl(gcd, xs; init=zero(eltype(xs)))
lcm(xs::AbstractVector) = foldl(lcm, xs; init=one(eltype(xs)))

_overflowed(a, operator, b) = throw(OverflowError("$a $operator $b overflowed for type $(typeof(a))"))
checked_add(a::T, b::T) where T<:_Signed = (b >= 0) == (a + b >= a) ? a + b : _overflowed(a, "+", b)
checked_sub(a::T, b::T) where T<:_Signed = (b >= 0) == (a - b <= a) ? a - b : _overflowed(a, "-", b)
checked_mul(a::T, b::T) where T<:_Bits = a == 0 || (a == -1 ? b != typemin(T) : (a * b) ÷ a == b) ? a * b : _overflowed(a, "*", b)

function isqrt(x::Integer)
    root = trunc(Int, sqrt(x))
    oftype(x, root * root > x ? root - 1 : root)
end

function factorial(n::Integer)
    n < 0 && throw(DomainError(n, "`n` must not be negative."))
    n > 20 && throw(OverflowError("$n is too large to look up in the table; consider using `factorial(big($n))` instead"))
    prod(1:n)
end

function binomial(n::Integer, k::Integer)
    k < 0 && return 0
    n < 0 && return (isodd(k) ? -1 : 1) * binomial(k - n - 1, k)
    k > n && return 0
    result = 1
    for i in 1:min(k, n - k)
        shared = gcd(result, i)
        result, factor = result ÷ shared, (n - i + 1) ÷ (i ÷ shared)
        result > typemax(Int) ÷ factor && throw(OverflowError("binomial($n, $k) overflows"))
        result *= factor
    end
    result
end

# Doubles and adds, so that no product overflows.
function _multiply_modulo(a, b, m)
    m <= 3037000499 && return a * b % m
    add(x, y) = x >= m - y ? x - (m - y) : x + y
    result = 0
    while b > 0
        isodd(b) && (result = add(result, a))
        a, b = add(a, a), b >> 1
    end
    result
end

function powermod(x::Int, power::Int, m::Int)
    (power < 0 || m < 0) && _refuse("`powermod` with a negative power or modulus")
    result, x = mod(1, m), mod(x, m)
    while power > 0
        isodd(power) && (result = _multiply_modulo(result, x, m))
        x, power = _multiply_modulo(x, x, m), power >> 1
    end
    result
end

function digits(n::Integer; base::Integer=10, pad::Integer=1)
    result = Int[]
    while n != 0 || length(result) < pad
        push!(result, rem(n, base))
        n = div(n, base)
    end
    result
end
ndigits(n::Integer; base::Integer=10, pad::Integer=1) = length(digits(n; base, pad))
