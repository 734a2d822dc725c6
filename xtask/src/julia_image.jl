# Goes into the image that `cargo xtask julia-image` builds. `check` runs when Julia has started on it.
module InImage

using Dates

# Each is on a line of its own, which the backtrace must name.
@noinline leaf() = backtrace()
@inline middle() = (trace = leaf(); trace)
@inline upper() = (trace = middle(); trace)
@noinline root() = (trace = upper(); Ref(trace))
const ROOT_LINE = @__LINE__() - 1

@noinline has_fma() = Core.Intrinsics.have_fma(Float64)
# Nothing in it gains from a newer CPU, so only a slot can take it to a partial clone of `has_fma`.
@noinline caller_of_has_fma() = has_fma() ? "fused" : "unfused"

@noinline function total(values::Vector{Int32})
    sum = Int32(0)
    @simd for value in values
        sum += value
    end
    sum
end

# Compiled now, and so into the image.
root(), caller_of_has_fma(), total(Int32[1])

function is_in_image(address)
    found = Ref((C_NULL, C_NULL, C_NULL, C_NULL))
    ccall(:dladdr, Cint, (Ptr{Cvoid}, Ptr{Cvoid}), address, found) != 0 &&
        samefile(unsafe_string(Ptr{UInt8}(found[][1])), unsafe_string(Base.JLOptions().image_file))
end

expect(what, found, wanted) = found == wanted || error("$what: $found, not $wanted")

function check()
    for f in (root, has_fma, caller_of_has_fma, total)
        instance = first(Base.specializations(only(methods(f))))
        expect("$f is in the image", is_in_image(instance.cache.specptr), true)
    end
    frames = stacktrace(invokelatest(root)[])[1:4]
    expect("functions", [frame.func for frame in frames], [:leaf, :middle, :upper, :root])
    expect("files", unique(String(frame.file) for frame in frames), [@__FILE__])
    expect("lines", [frame.line for frame in frames], ROOT_LINE-3:ROOT_LINE)
    expect("inlined", [frame.inlined for frame in frames], [false, true, true, false])

    # New code is compiled for the CPU that Julia was started for.
    fused = Core.eval(Main, :(() -> Core.Intrinsics.have_fma(Float64))) |> invokelatest
    expect("the clone", invokelatest(caller_of_has_fma), fused ? "fused" : "unfused")
    expect("the sum", invokelatest(total, collect(Int32, 1:1000)), 500500)
    expect("a package that the script loaded", string(Date(2024, 2, 28) + Day(2)), "2024-03-01")
    println("boots, runs its own clones ($(fused ? "with" : "without") FMA), and names every frame")
end

end
