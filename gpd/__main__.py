from gpd.cli import main

main()
