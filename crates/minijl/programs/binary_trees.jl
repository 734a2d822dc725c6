# Allocates many short-lived trees beside one that lasts.
struct Node
    left::Union{Node,Nothing}
    right::Union{Node,Nothing}
end

build(depth) = depth == 0 ? Node(nothing, nothing) : Node(build(depth - 1), build(depth - 1))
check(::Nothing) = 0
check(tree::Node) = 1 + check(tree.left) + check(tree.right)

function main(deepest)
    println("stretch tree of depth $(deepest + 1)\t check: $(check(build(deepest + 1)))")
    lasting = build(deepest)
    for depth in 4:4:deepest
        count = 1 << (deepest - depth + 4)
        total = 0
        for _ in 1:count
            total += check(build(depth))
        end
        println("$count\t trees of depth $depth\t check: $total")
    end
    println("long lived tree of depth $deepest\t check: $(check(lasting))")
end

const SIZE = 8 # To time: 19
main(SIZE)
