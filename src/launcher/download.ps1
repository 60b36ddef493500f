function Get-Program {
    $url = [Uri](@URL@)
    # 0 leaves the choice to Windows. Any other list may be from before TLS 1.2.
    if ([int][Net.ServicePointManager]::SecurityProtocol -ne 0) {
        [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor [Net.SecurityProtocolType]::Tls12
    }
    $client = [Net.WebClient]::new()
    if ($url.UserInfo) {
        $user, $password = $url.UserInfo -split ':', 2 | ForEach-Object { [Uri]::UnescapeDataString($_) }
        $client.Credentials = [Net.NetworkCredential]::new($user, [string]$password)
    }
    # At a first boot the network may not be up yet.
    foreach ($pause in 1, 2, 4, 8, 0) {
        try {
            # The comma keeps PowerShell from handing the bytes on one at a time.
            return , $client.DownloadData($url)
        } catch {
            $cause = $_.Exception.GetBaseException().Message
        }
        Start-Sleep -Seconds $pause
    }
    throw "could not download $($url.Segments[-1]), so nothing was installed`n  cause: $cause"
}
