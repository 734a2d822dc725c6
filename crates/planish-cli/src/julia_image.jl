# Runs the script that is named in the arguments, in a Julia that writes an image when it exits.
# Such a Julia runs no `__init__`, so this sets up what loading code needs, and takes it down again:
# each start must work out its own paths.
let scripts = copy(Base.ARGS)
    empty!(Base.ARGS)
    empty!(Core.ARGS)
    if !isempty(scripts)
        Base.reinit_stdio()
        Sys.__init_build()
        Base.init_depot_path()
        Base.init_load_path()
        Base.init_active_project()
        Base.include(Main, only(scripts))
        empty!(LOAD_PATH)
        empty!(DEPOT_PATH)
        Base.ACTIVE_PROJECT[] = nothing
    end
end
