from backlore.surfaces.cli.main import main

main()
