from prompt_search.cli import main

main()
