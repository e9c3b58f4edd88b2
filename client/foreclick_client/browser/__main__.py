from foreclick_client.browser.command import main

main()
