# The outer planets, moved by a symplectic integrator.
mutable struct Body
    x::Float64; y::Float64; z::Float64
    vx::Float64; vy::Float64; vz::Float64
    mass::Float64
end

const SOLAR_MASS = 4 * pi * pi
const DAYS = 365.24

planet(position, velocity, mass) = Body(position..., (velocity .* DAYS)..., mass * SOLAR_MASS)

function solar_system()
    bodies = [
        planet((0, 0, 0), (0, 0, 0), 1),
        planet((4.84143144246482082945, -1.16032004402742839362, -1.03622044471123109494e-1),
            (1.66007664274403694959e-3, 7.69901118419740425025e-3, -6.90460016972063023554e-5), 9.54791938424326609124e-4),
        planet((8.34336671824457987790, 4.12479856412430479374, -4.03523417114321381099e-1),
            (-2.76742510726862411081e-3, 4.99852801234917238470e-3, 2.30417297573763929463e-5), 2.85885980666130812119e-4),
        planet((1.28943695621391310164e1, -1.51111514016986312525e1, -2.23307578892655734264e-1),
            (2.96460137564761618037e-3, 2.37847173959480950187e-3, -2.96589568540237556131e-5), 4.36624404335156298062e-5),
        planet((1.53796971148509165498e1, -2.59193146099879641146e1, 1.79258772950371181757e-1),
            (2.68067772490389322511e-3, 1.62824170038242295431e-3, -9.51592254519715870971e-5), 5.15138902046611451304e-5),
    ]
    sun = bodies[1]
    for b in bodies[2:end]
        sun.vx -= b.vx * b.mass / SOLAR_MASS
        sun.vy -= b.vy * b.mass / SOLAR_MASS
        sun.vz -= b.vz * b.mass / SOLAR_MASS
    end
    bodies
end

function energy(bodies)
    e = 0.0
    for (i, a) in enumerate(bodies)
        e += 0.5 * a.mass * (a.vx^2 + a.vy^2 + a.vz^2)
        for j in i+1:length(bodies)
            b = bodies[j]
            e -= a.mass * b.mass / sqrt((a.x - b.x)^2 + (a.y - b.y)^2 + (a.z - b.z)^2)
        end
    end
    e
end

function advance!(bodies, dt)
    n = length(bodies)
    @inbounds for i in 1:n
        a = bodies[i]
        for j in i+1:n
            b = bodies[j]
            dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
            d2 = dx^2 + dy^2 + dz^2
            pull = dt / (d2 * sqrt(d2))
            a.vx -= dx * b.mass * pull; a.vy -= dy * b.mass * pull; a.vz -= dz * b.mass * pull
            b.vx += dx * a.mass * pull; b.vy += dy * a.mass * pull; b.vz += dz * a.mass * pull
        end
    end
    for b in bodies
        b.x += dt * b.vx; b.y += dt * b.vy; b.z += dt * b.vz
    end
end

function main(steps)
    bodies = solar_system()
    println(energy(bodies))
    for _ in 1:steps
        advance!(bodies, 0.01)
    end
    println(energy(bodies))
end

const SIZE = 20_000 # To time: 10_000_000
main(SIZE)
