# The shape of SUSE's own Salt: `salt` and `python3-salt` need the same version of each other.
Name: salt
Version: 3006.0
Release: 150500.4.55.1
Summary: Holds no file
License: Apache-2.0
Vendor: The lab's stand-in for SUSE
Requires: python3-salt = %{version}-%{release}
%description
%files

%package -n python3-salt
Summary: Holds no file
Requires: salt = %{version}-%{release}
%description -n python3-salt
%files -n python3-salt

%package minion
Summary: Holds no file
Requires: salt = %{version}-%{release}
%description minion
%files minion

%package proxy
Summary: Holds no file
Requires: salt = %{version}-%{release}
%description proxy
%files proxy
