from pixel_adapt.cli.app import main

main()
