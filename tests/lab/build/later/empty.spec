# Salt's packages in name and version alone.
Name: salt
Version: %{salt_version}
Release: 0
Summary: Holds no file
License: Apache-2.0
%description
%files

%package minion
Summary: Holds no file
Requires: salt = %{version}-%{release}
%description minion
%files minion
