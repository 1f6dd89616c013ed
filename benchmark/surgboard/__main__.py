from surgboard.cli import main

main()
