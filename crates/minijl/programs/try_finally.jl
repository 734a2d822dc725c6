function steps(fail_at)
    reached = 0
    log = String[]
    try
        for i in 1:3
            reached = i
            try
                i == fail_at && error("step $i")
                i == 2 && continue
                push!(log, "did $i")
            finally
                push!(log, "left $i")
            end
        end
    catch e
        push!(log, "caught $(e.msg) at $reached")
    else
        push!(log, "no error")
    finally
        push!(log, "done")
    end
    join(log, ", ")
end
foreach(println ∘ steps, 0:3)

function early(n)
    while true
        try
            try
                n > 2 && return "returned"
                n == 2 && break
                throw(n)
            finally
                print("inner ")
            end
        catch value
            value == 0 && rethrow()
            return "caught $value"
        end
    end
    "broke"
end
println(early(3), "; ", early(2), "; ", early(1), "; ", try early(0) catch e; "again $e" end)

function retry_total(n)
    total, kept = 0.0, nothing
    for i in 1:n
        try
            kept = [i, i]
            total += i
            i % 3 == 0 && throw(DivideError())
            total *= 1.5
        catch
            total -= kept[2] / 2
        end
    end
    total, kept
end
println(retry_total(20))

try
    try
        error("first")
    catch
        try error("second") catch end
        rethrow()
    end
catch e
    println(e)
end
