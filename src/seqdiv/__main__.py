from seqdiv.cli.main import main

main()
