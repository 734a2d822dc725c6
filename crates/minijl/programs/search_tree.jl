# Old nodes come to point at young ones, which needs the write barrier.
mutable struct Node{K,V}
    key::K
    value::V
    height::Int
    left::Union{Node{K,V},Nothing}
    right::Union{Node{K,V},Nothing}
end

height(node) = node === nothing ? 0 : node.height
refresh!(node) = (node.height = 1 + max(height(node.left), height(node.right)); node)

function rotate_right!(node)
    top = node.left
    node.left = top.right
    top.right = refresh!(node)
    refresh!(top)
end
function rotate_left!(node)
    top = node.right
    node.right = top.left
    top.left = refresh!(node)
    refresh!(top)
end

insert(::Nothing, key::K, value::V) where {K,V} = Node{K,V}(key, value, 1, nothing, nothing)
function insert(node::Node, key, value)
    if key < node.key
        node.left = insert(node.left, key, value)
    elseif key > node.key
        node.right = insert(node.right, key, value)
    else
        node.value = value
    end
    lean = height(node.left) - height(node.right)
    if lean > 1
        key > node.left.key && (node.left = rotate_left!(node.left))
        return rotate_right!(node)
    elseif lean < -1
        key < node.right.key && (node.right = rotate_right!(node.right))
        return rotate_left!(node)
    end
    refresh!(node)
end

in_order(::Nothing, out) = out
in_order(node, out) = in_order(node.right, push!(in_order(node.left, out), node.value))

function main(n)
    root = nothing
    for i in 1:n
        root = insert(root, i * 7919 % (n ÷ 2 + 1), "v$i")
    end
    values = in_order(root, String[])
    println(height(root), " ", length(values), " ", values[1:4], " ", sum(length, values))
end

const SIZE = 2000 # To time: 1_000_000
main(SIZE)
