function Get-Program {
    $packed = '
@PACKED@'
    $bytes = [IO.MemoryStream]::new()
    try {
        $stream = [IO.MemoryStream]::new([Convert]::FromBase64String($packed))
        [IO.Compression.GZipStream]::new($stream, [IO.Compression.CompressionMode]::Decompress).CopyTo($bytes)
    } catch {
        throw 'bootstrap-salt.ps1 is damaged, so nothing was installed; download it again'
    }
    # The comma keeps PowerShell from handing the bytes on one at a time.
    , $bytes.ToArray()
}
