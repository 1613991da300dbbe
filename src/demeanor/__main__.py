from demeanor.cli.main import main

main()
