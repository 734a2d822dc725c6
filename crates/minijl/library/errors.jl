# Exceptions, and their messages.

struct ErrorException <: Exception
    msg::AbstractString
end
struct ArgumentError <: Exception
    msg::AbstractString
end
struct AssertionError <: Exception
    msg::AbstractString
end
struct OverflowError <: Exception
    msg::AbstractString
end
struct DimensionMismatch <: Exception
    msg::AbstractString
end
struct DivideError <: Exception end
struct StackOverflowError <: Exception end
struct UndefRefError <: Exception end
struct InterruptException <: Exception end
struct KeyError <: Exception
    key
end
struct UndefKeywordError <: Exception
    var::Symbol
end
struct StringIndexError <: Exception
    string::AbstractString
    index::Int
end
struct BoundsError <: Exception
    a
    i
    BoundsError() = new()
    BoundsError(a) = new(a)
    BoundsError(a, i) = new(a, i)
end
struct DomainError <: Exception
    val
    msg::AbstractString
    DomainError(val, msg="") = new(val, msg)
end
struct InexactError <: Exception
    func::Symbol
    args
    InexactError(func, args...) = new(func, args)
end

# These have only their message, and not the fields that Julia gives them.
struct MethodError <: Exception
    _text::String
    MethodError(text::String) = new(text)
    MethodError(f, args::Tuple) = new("no method matching $f($(join(map(arg -> "::$(typeof(arg))", args), ", ")))")
end
struct TypeError <: Exception
    _text::String
end
struct UndefVarError <: Exception
    _text::String
end
struct FieldError <: Exception
    _text::String
end

# Julia lacks these methods too, so a program may catch the error.
_no_method(f, args...) = throw(MethodError(f, args))
setindex!(xs::Union{Tuple,NamedTuple,Number}, x, i) = _no_method(setindex!, xs, x, i)
push!(xs::Union{Tuple,Number}, x) = _no_method(push!, xs, x)
+(xs::Union{AbstractArray,Tuple}, x::Union{_Machine,Tuple}) = _no_method(+, xs, x)
+(x::_Machine, xs::Union{AbstractArray,Tuple}) = _no_method(+, x, xs)
-(xs::Union{AbstractArray,Tuple}, x::Union{_Machine,Tuple}) = _no_method(-, xs, x)
-(x::_Machine, xs::Union{AbstractArray,Tuple}) = _no_method(-, x, xs)
*(a::Vector{<:Number}, b::Vector{<:Number}) = _no_method(*, a, b)
!(x::_Machine) = _no_method(!, x)

error(parts...) = throw(ErrorException(string(parts...)))
rethrow(exception=_caught()) = _rethrow(exception)
_assertion_failed(message) = throw(AssertionError(string(message)))
_missing_keyword(name) = throw(UndefKeywordError(name))

# Compiled code throws through this. The numbers are those of the compiler's `Fault`.
function _raise(fault::Int, text::String)
    fault == 0 && throw(MethodError(text))
    fault == 1 && throw(TypeError(text))
    fault == 2 && throw(UndefVarError(text))
    fault == 3 && throw(UndefRefError())
    fault == 4 && throw(StackOverflowError())
    fault == 5 && throw(FieldError(text))
    throw(ErrorException(text))
end

_report() = println(stderr, "ERROR: ", sprint(showerror, _caught()))

showerror(io::IO, x) = show(io, x)
showerror(io::IO, e::ErrorException) = print(io, e.msg)
showerror(io::IO, e::Union{ArgumentError,AssertionError,OverflowError,DimensionMismatch}) = print(io, typeof(e), ": ", e.msg)
showerror(io::IO, e::Union{MethodError,TypeError,UndefVarError,FieldError}) = print(io, typeof(e), ": ", e._text)
showerror(io::IO, ::DivideError) = print(io, "DivideError: integer division error")
showerror(io::IO, ::StackOverflowError) = print(io, "StackOverflowError:")
showerror(io::IO, ::UndefRefError) = print(io, "UndefRefError: access to undefined reference")
showerror(io::IO, e::KeyError) = print(io, "KeyError: key ", repr(e.key), " not found")
showerror(io::IO, e::UndefKeywordError) = print(io, "UndefKeywordError: keyword argument `", e.var, "` not assigned")
showerror(io::IO, e::DomainError) = print(io, "DomainError with ", e.val, ":\n", e.msg)

function showerror(io::IO, e::InexactError)
    print(io, "InexactError: ", e.func, "(")
    e.func === nameof(e.args[1]) || print(io, e.args[1], ", ")
    print(io, repr(e.args[2]), ")")
end

function showerror(io::IO, e::StringIndexError)
    s, before, after = e.string, prevind(e.string, e.index), nextind(e.string, e.index)
    print(io, "StringIndexError: invalid index [", e.index, "], valid nearby ", after > ncodeunits(s) ? "index" : "indices")
    print(io, " [", before, "]=>", repr(s[before]), after > ncodeunits(s) ? "" : ", [$after]=>$(repr(s[after]))")
end

_show_indices(io, i) = print(io, i)
_show_indices(io, t::Tuple) = t isa Tuple{Any} ? print(io, t[1]) : join(io, t, ", ")
function showerror(io::IO, e::BoundsError)
    print(io, "BoundsError")
    isdefined(e, :a) && print(io, ": attempt to access ", summary(e.a))
    isdefined(e, :i) && (print(io, " at index ["); _show_indices(io, e.i); print(io, "]"))
    nothing
end
