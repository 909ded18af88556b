from warcsieve.cli.main import main

main()
