from biont.cli import main

main()
