from overbore.cli import main

main()
