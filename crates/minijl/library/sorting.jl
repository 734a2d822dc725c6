# Stable sorting, and searching what is sorted.

_ordering(lt, by, rev) = (a, b) -> rev ? lt(by(b), by(a)) : lt(by(a), by(b))

function _insertion_sort!(v, less, low, high)
    for i in low+1:high
        x, j = v[i], i
        while j > low && less(x, v[j-1])
            v[j] = v[j-1]
            j -= 1
        end
        v[j] = x
    end
    v
end

function _merge_sort!(v, less, low, high, spare)
    high - low < 16 && return _insertion_sort!(v, less, low, high)
    middle = (low + high) >> 1
    _merge_sort!(v, less, low, middle, spare)
    _merge_sort!(v, less, middle + 1, high, spare)
    count = middle - low + 1
    copyto!(spare, 1, v, low, count)
    left, right, next = 1, middle + 1, low
    @inbounds while left <= count
        if right <= high && less(v[right], spare[left])
            v[next] = v[right]
            right += 1
        else
            v[next] = spare[left]
            left += 1
        end
        next += 1
    end
    v
end

sort!(v::AbstractVector; lt=isless, by=identity, rev::Bool=false) = _merge_sort!(v, _ordering(lt, by, rev), 1, length(v), similar(v, cld(length(v), 2)))
sort(v::AbstractVector; lt=isless, by=identity, rev::Bool=false) = sort!(copyto!(similar(v), v); lt, by, rev)
sort(r::AbstractRange) = step(r) > 0 ? r : reverse(r)
sortperm(v::AbstractVector; lt=isless, by=identity, rev::Bool=false) = sort!(collect(eachindex(v)); lt, by=i -> by(v[i]), rev)

function issorted(xs; lt=isless, by=identity, rev::Bool=false)
    less, v = _ordering(lt, by, rev), xs isa AbstractVector ? xs : collect(xs)
    !any(i -> less(v[i], v[i-1]), 2:length(v))
end

# How many elements pass a test that the first ones pass.
function _partition_point(test, v)
    low, high = 0, length(v)
    while low < high
        middle = (low + high + 1) >> 1
        test(v[middle]) ? (low = middle) : (high = middle - 1)
    end
    low
end
searchsortedfirst(v::AbstractVector, x; lt=isless, by=identity, rev::Bool=false) = _partition_point(y -> _ordering(lt, by, rev)(y, x), v) + 1
searchsortedlast(v::AbstractVector, x; lt=isless, by=identity, rev::Bool=false) = _partition_point(y -> !_ordering(lt, by, rev)(x, y), v)
searchsorted(v::AbstractVector, x; lt=isless, by=identity, rev::Bool=false) = searchsortedfirst(v, x; lt, by, rev):searchsortedlast(v, x; lt, by, rev)
