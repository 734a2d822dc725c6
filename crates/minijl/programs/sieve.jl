function primes_up_to(n)
    is_prime = fill(true, n)
    is_prime[1] = false
    for i in 2:isqrt(n)
        is_prime[i] || continue
        for multiple in i*i:i:n
            is_prime[multiple] = false
        end
    end
    primes = Int[]
    for i in 1:n
        is_prime[i] && push!(primes, i)
    end
    primes
end

const SIZE = 100_000 # To time: 100_000_000
primes = primes_up_to(SIZE)
println(length(primes), " primes, the last ", primes[end], ", in all ", sum(primes))
println(primes[1:10])
println(count(i -> primes[i+1] - primes[i] == 2, 1:length(primes)-1), " twin pairs")
flags = trues(10)
flags[[1, 4, 6, 8, 9, 10]] .= false
println(flags, " ", findall(flags), " ", typeof(flags))
