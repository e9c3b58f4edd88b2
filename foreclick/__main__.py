from foreclick.cli import main

main(prog_name="foreclick")
