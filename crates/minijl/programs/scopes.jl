count = 0
const LIMIT = 3
typed::Float64 = 1
function bump!()
    global count += 1
end
for i in 1:LIMIT
    bump!()
    global typed += i
    inner = i
end
println(count, " ", typed)

x = "global"
function shadow()
    x = "local"
    let x = "let"
        print(x, " ")
    end
    for x in ("loop",)
        print(x, " ")
    end
    for _ in 1:1
        x = "assigned"
    end
    x
end
println(shadow(), " ", x)
x = 5
x *= 1.5
println(x)

function maybe(flag)
    if flag
        value = 1
    end
    value
end
function fresh_each_time()
    for i in 1:2
        i == 1 && (seen = i)
        print(try seen catch e; typeof(e) end, " ")
    end
end
fresh_each_time()
println(maybe(true), " ", try maybe(false) catch e; typeof(e) end)

function converted(n)::Float64
    local total::Int = 0
    total += n / 2
    total
end
result = begin
    y = 2; y + 1
end
println(converted(4), " ", result, " ", if false 1 end, " ", (1; 2), " ", false || "or", " ", true && nothing)
