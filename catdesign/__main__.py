from catdesign.cli.app import main

main()
