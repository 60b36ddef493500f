# Prints what is wrong with each file that is named: its syntax errors, and any syntax that PowerShell 5.1 lacks.
$newer = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot',
    'QuestionLBracket', 'Clean'
foreach ($path in $args) {
    $tokens = $errors = $null
    $null = [Management.Automation.Language.Parser]::ParseFile($path, [ref]$tokens, [ref]$errors)
    $errors | ForEach-Object { "${path}:$($_.Extent.StartLineNumber): $($_.Message)" }
    $tokens | Where-Object { $_.Kind -in $newer -or $_.Text -cmatch '`[eu]|^\$Is(Windows|Linux|MacOS)$' } |
        ForEach-Object { "${path}:$($_.Extent.StartLineNumber): $($_.Text) needs PowerShell 6 or 7" }
}
