from dlos.cli import main

main()
