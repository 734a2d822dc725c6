# `Float64`, and the constants that stand for one.

promote_rule(::Type{Float64}, ::Type{<:_Bits}) = Float64
promote_rule(::Type{<:Irrational}, ::Type{<:Union{_Machine,Irrational}}) = Float64
promote(a::Irrational, b::Irrational) = (Float64(a), Float64(b))
Float64(x::Union{_Machine,Bool}) = _convert(Float64, x)
Float64(::Irrational{1}) = 3.141592653589793
Float64(::Irrational{2}) = 2.718281828459045
AbstractFloat(x::Real) = Float64(x)
float(x::Real) = Float64(x)
float(::Type{<:Real}) = Float64
-(x::Irrational) = -float(x)
one(::Irrational) = true
^(x::Irrational, power::Integer) = float(x)^power
^(::Irrational{2}, power::Integer) = exp(power)
^(::Irrational{2}, power::Float64) = exp(power)

reinterpret(::Type{T}, x::_Machine) where T<:_Machine = sizeof(T) == sizeof(x) ? _reinterpret(T, x) : _refuse("`reinterpret` to another size")
unsafe_trunc(::Type{T}, x::Float64) where T<:_Bits = _fits(T, x) ? _convert(T, x) : typemin(T)
_fits(T, x) = (x >= Float64(typemin(T))) & (x < Float64(typemax(T)) + 1.0)
@inline (::Type{T})(x::Float64) where T<:_Bits = _fits(T, x) & (trunc(x) == x) ? _convert(T, x) : throw(InexactError(nameof(T), T, x))

# An integer of more than 53 bits may differ from the float that it rounds to.
const _Wide = Union{Int64,UInt64}
@inline _order(a::_Wide, b::Float64) = !_fits(typeof(a), b) || a < _convert(typeof(a), b) ? -1 : a == _convert(typeof(a), b) ? 0 : 1
@inline ==(a::_Wide, b::Float64) = Float64(a) == b && _order(a, b) == 0
@inline <(a::_Wide, b::Float64) = Float64(a) < b || (Float64(a) == b && _order(a, b) < 0)
@inline <=(a::_Wide, b::Float64) = Float64(a) < b || (Float64(a) == b && _order(a, b) <= 0)
@inline ==(a::Float64, b::_Wide) = b == a
@inline <(a::Float64, b::_Wide) = a < Float64(b) || (a == Float64(b) && _order(b, a) > 0)
@inline <=(a::Float64, b::_Wide) = a < Float64(b) || (a == Float64(b) && _order(b, a) >= 0)

isless(a::Union{Float64,Integer}, b::Union{Float64,Integer}) = (a < b) | (!isnan(a) & isnan(b)) | ((a == b) & signbit(a) & !signbit(b))
isless(a::Integer, b::Integer) = a < b
isequal(a::Real, b::Real) = ((a == b) & (signbit(a) == signbit(b))) | (isnan(a) & isnan(b))

+(a::Float64, b::Float64) = _primitive(:add, a, b)
-(a::Float64, b::Float64) = _primitive(:sub, a, b)
*(a::Float64, b::Float64) = _primitive(:mul, a, b)
/(a::Float64, b::Float64) = _primitive(:div, a, b)
*(a::Bool, b::Float64) = a ? b : copysign(0.0, b)
*(a::Float64, b::Bool) = b * a
rem(a::Float64, b::Float64) = _primitive(:rem, a, b)
div(a::Float64, b::Float64) = round((a - rem(a, b)) / b)
fld(a::Float64, b::Float64) = round((a - mod(a, b)) / b)
cld(a::Float64, b::Float64) = round((a - mod(a, -b)) / b)
function mod(a::Float64, b::Float64)
    r = rem(a, b)
    r == 0 ? copysign(r, b) : (r > 0) != (b > 0) ? r + b : r
end
min(a::Float64, b::Float64) = _intrinsic(:minimum, a, b)
max(a::Float64, b::Float64) = _intrinsic(:maximum, a, b)
abs(x::Float64) = _intrinsic(:fabs, x)
copysign(x::Float64, y::Real) = _intrinsic(:copysign, x, float(y))
signbit(x::Float64) = _reinterpret(Int, x) < 0
fma(a::Real, b::Real, c::Real) = _intrinsic(:fma, float(a), float(b), float(c))
fma(a::Integer, b::Integer, c::Integer) = a * b + c
muladd(a::Float64, b::Float64, c::Float64) = fma(a, b, c)
isnan(x::Float64) = x != x
isinf(x::Float64) = abs(x) == Inf
isfinite(x::Float64) = abs(x) < Inf
isinteger(x::Float64) = x - trunc(x) == 0.0

typemax(::Type{Float64}) = Inf
typemin(::Type{Float64}) = -Inf
floatmax(::Type{Float64}=Float64) = 1.7976931348623157e308
floatmin(::Type{Float64}=Float64) = 2.2250738585072014e-308
maxintfloat(::Type{Float64}=Float64) = 9007199254740992.0
eps(::Type{Float64}=Float64) = 2.220446049250313e-16
eps(x::Float64) = !isfinite(x) ? NaN : abs(x) == floatmax() ? eps(prevfloat(abs(x))) : nextfloat(abs(x)) - abs(x)
nextfloat(x::Float64) = _pure_ccall(:nextafter, Float64, x, Inf)
prevfloat(x::Float64) = _pure_ccall(:nextafter, Float64, x, -Inf)

_round(x::Float64) = _intrinsic(:roundeven, x)
_floor(x::Float64) = _intrinsic(:floor, x)
_ceil(x::Float64) = _intrinsic(:ceil, x)
_trunc(x::Float64) = _intrinsic(:trunc, x)
round(x::Real; digits=nothing, sigdigits=nothing) = _rounded(_round, x, digits, sigdigits)
floor(x::Real; digits=nothing, sigdigits=nothing) = _rounded(_floor, x, digits, sigdigits)
ceil(x::Real; digits=nothing, sigdigits=nothing) = _rounded(_ceil, x, digits, sigdigits)
trunc(x::Real; digits=nothing, sigdigits=nothing) = _rounded(_trunc, x, digits, sigdigits)
@inline round(::Type{T}, x::Real) where T<:Real = T(round(x))
@inline floor(::Type{T}, x::Real) where T<:Real = T(floor(x))
@inline ceil(::Type{T}, x::Real) where T<:Real = T(ceil(x))
@inline trunc(::Type{T}, x::Real) where T<:Real = T(trunc(x))
_rounded(f, x, ::Nothing, ::Nothing) = x isa Integer ? x : f(float(x))
_rounded(f, x, ::Nothing, count::Integer) = x == 0 || !isfinite(x) ? float(x) : _rounded(f, x, count - 1 - floor(Int, log10(abs(x))), nothing)
function _rounded(f, x, digits::Integer, ::Nothing)
    scale = 10.0^abs(digits)
    result = digits >= 0 ? f(x * scale) / scale : f(x / scale) * scale
    isfinite(result) ? result : float(x)
end
modf(x::Float64) = (copysign(isinf(x) ? 0.0 : x - trunc(x), x), trunc(x))

function isapprox(a::Real, b::Real; atol=0, rtol=(atol > 0 || (a isa Integer && b isa Integer) ? 0.0 : sqrt(eps())))
    a == b || (isfinite(a) && isfinite(b) && abs(a - b) <= max(atol, rtol * max(abs(a), abs(b))))
end
const ≈ = isapprox

_needs_complex(name, x) = throw(DomainError(x, "$name was called with a negative real argument but will only return a complex result if called with a complex argument. Try $name(Complex(x))."))
_not_negative(name, x) = x < 0.0 ? _needs_complex(name, x) : x
_finite(name, x) = isinf(x) ? throw(DomainError(x, "$name(x) is only defined for finite x.")) : x
_within_one(name, x) = abs(x) > 1.0 ? throw(DomainError(x, "$name(x) is not defined for |x| > 1.")) : x

sqrt(x::Real) = _intrinsic(:sqrt, _not_negative("sqrt", float(x)))
√(x) = sqrt(x)
function cbrt(x::Real)
    root = _pure_ccall(:cbrt, Float64, float(x))
    square = root * root
    # A step of Newton's method on the exact residual makes up for the C library's error.
    1e-90 < abs(root) < 1e90 ? root - (fma(square, root, -x) + fma(root, root, -square) * root) / 3square : root
end
hypot(a::Real, b::Real) = _pure_ccall(:hypot, Float64, float(a), float(b))
exp(x::Real) = _pure_ccall(:exp, Float64, float(x))
exp2(x::Real) = _pure_ccall(:exp2, Float64, float(x))
exp10(x::Real) = 10.0^float(x)
expm1(x::Real) = _pure_ccall(:expm1, Float64, float(x))
log(x::Real) = _pure_ccall(:log, Float64, _not_negative("log", float(x)))
log(base::Real, x::Real) = log(x) / log(base)
log2(x::Real) = _pure_ccall(:log2, Float64, _not_negative("log2", float(x)))
log10(x::Real) = _pure_ccall(:log10, Float64, _not_negative("log10", float(x)))
log1p(x::Real) = _pure_ccall(:log1p, Float64, x < -1 ? _needs_complex("log1p", float(x)) : float(x))
sin(x::Real) = _pure_ccall(:sin, Float64, _finite("sin", float(x)))
cos(x::Real) = _pure_ccall(:cos, Float64, _finite("cos", float(x)))
tan(x::Real) = _pure_ccall(:tan, Float64, _finite("tan", float(x)))
sin(::Irrational{1}) = 0.0
tan(::Irrational{1}) = 0.0
log(::Irrational{2}) = 1
sincos(x::Real) = (sin(x), cos(x))
asin(x::Real) = _pure_ccall(:asin, Float64, _within_one("asin", float(x)))
acos(x::Real) = _pure_ccall(:acos, Float64, _within_one("acos", float(x)))
atan(x::Real) = _pure_ccall(:atan, Float64, float(x))
atan(y::Real, x::Real) = _pure_ccall(:atan2, Float64, float(y), float(x))
sinh(x::Real) = _pure_ccall(:sinh, Float64, float(x))
cosh(x::Real) = _pure_ccall(:cosh, Float64, float(x))
tanh(x::Real) = _pure_ccall(:tanh, Float64, float(x))
deg2rad(x::Real) = x * (pi / 180)
rad2deg(x::Real) = x * (180 / pi)

# A number and its rounding error, times another such.
function _careful_product((a, a_error), (b, b_error))
    product = a * b
    (product, fma(a, b, -product) + (a * b_error + b * a_error))
end

# Squares and multiplies, and carries the rounding errors along, as Julia does for all but huge powers.
function ^(x::Float64, power::Integer)
    power == 0 && return 1.0
    power == 3 && return x * x * x
    power == -2 && return inv(x) * inv(x)
    -4096 <= power <= 24576 || return _pure_ccall(:pow, Float64, x, float(power))
    base = power > 0 ? (x, 0.0) : (inv(x), -fma(x, inv(x), -1.0) * inv(x))
    result, left = (1.0, 0.0), abs(Int(power))
    while left > 1
        isodd(left) && (result = _careful_product(result, base))
        base, left = _careful_product(base, base), left >> 1
    end
    correction = result[1] * base[2] + base[1] * result[2]
    base[1] * result[1] + (isfinite(base[1]) && isfinite(correction) ? correction : -0.0)
end
function ^(x::Float64, power::Float64)
    if x < 0 && isfinite(power) && !isinteger(power)
        throw(DomainError(x, "Exponentiation yielding a complex result requires a complex argument.\nReplace x^y with (x+0im)^y, Complex(x)^y, or similar."))
    end
    isinteger(power) && abs(power) < 1e9 ? x^Int(power) : _pure_ccall(:pow, Float64, x, power)
end
