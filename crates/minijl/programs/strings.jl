name, n = "world", 3
println("Hello, $(name)! $n + 1 = $(n + 1), \$n, $(n > 2 ? "big $(name)" : "small"), $([1, 2]) $((1, "a")) $nothing")
println("tab\tquote\" slash\\ ", repr("a\"b\n\$"), " ", ["x", "y"], ('a', '\n', :sym))
println("""
    two lines,
      the "second" indented: $n
    """)
s = "naïve café"
println(length(s), " ", sizeof(s), " ", s[1], s[3], s[end], " ", s[1:3], " ", uppercase(s), " ", reverse(s), " ", collect("añb"))
println("ab" * "cd" * 'e', " ", "-"^5, " ", string(1, 2.0, "x"), " ", "a" < "b", " ", "abc" == "abc", " ", isempty(""), " ", "a" === "a")
println(join([1, 2, 3], ", ", " and "), " ", split("a,b,,c", ","), " ", split("  two  words "), " [", strip("  x y \n"), "]")
println(lpad(42, 6), "|", rpad("ab", 5, '.'), "|", replace("banana", "an" => "AN"), " ", occursin("nan", "banana"), startswith(s, "na"), endswith(s, "é"))
println(findfirst('a', "banana"), " ", findfirst("nan", "banana"), " ", findfirst('z', "banana"), " ", count(==('a'), "banana"), " ", first("banana", 3), last("banana", 2))
println('a' + 2, " ", 'z' - 'a', " ", Int('A'), " ", Char(955), " ", isdigit('7'), isletter('é'), isspace(' '), " ", 'a':'e', " ", join('a':'e'))
println(parse(Int, " -42 "), " ", tryparse(Int, "x"), " ", parse.(Int, split("1 2 3")), " ", parse(Int, '7'), " ", sort(["pear", "Fig", "apple"]))

caesar(text, by) = map(c -> islowercase(c) ? 'a' + mod(c - 'a' + by, 26) : c, text)
println(caesar("attack at dawn!", 13))

function run_lengths(text)
    io, i = IOBuffer(), 1
    while i <= length(text)
        j = i
        while j < length(text) && text[j+1] == text[i]
            j += 1
        end
        print(io, j - i + 1, text[i])
        i = j + 1
    end
    String(take!(io))
end
println(run_lengths("aaabccdddd"))
try s[4] catch e; println(sprint(showerror, e)) end
